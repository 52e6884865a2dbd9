# `cmake --install` and the .deb.

include(GNUInstallDirs)

install(TARGETS gangway)
# kubectl runs any program on the PATH whose name starts with kubectl-.
file(CREATE_LINK gangway ${PROJECT_BINARY_DIR}/kubectl-gangway SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/kubectl-gangway TYPE BIN)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Gangway authors")
set(CPACK_PACKAGE_DESCRIPTION "An admission webhook, its reconcile loop, and a command line that is also a kubectl plugin.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
