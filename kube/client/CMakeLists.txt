gangway_folder(USES gangway_core_base OpenSSL::SSL Threads::Threads TESTS_USE fake_api_server)

if(GANGWAY_SANITIZE)
  # With a sanitizer, g++ takes Beast's empty optionals for uninitialised values.
  target_compile_options(gangway_kube_client PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
endif()

if(BUILD_TESTING)
  file(GLOB fakes CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/kube/client/fakes/*.cpp)
  add_library(fake_api_server STATIC EXCLUDE_FROM_ALL ${fakes})
  target_include_directories(fake_api_server PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(fake_api_server PRIVATE -O0)
  target_link_libraries(fake_api_server PUBLIC gangway_kube_client)
endif()
