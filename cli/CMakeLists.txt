gangway_folder(USES gangway_advice gangway_server)

add_executable(gangway main.cpp)
target_link_libraries(gangway PRIVATE gangway_cli CLI11::CLI11)
target_compile_definitions(gangway PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}" $<$<BOOL:${GANGWAY_STATIC}>:GANGWAY_STATIC>)
# The page's files go into the program as raw strings.
set(page_files "")
foreach(name index.html page.css page.js)
  set_property(
    DIRECTORY
    APPEND
    PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  file(READ page/${name} text)
  string(APPEND page_files "{\"${name}\", R\"page(${text})page\"},")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/page_files.inc CONTENT "@page_files@" @ONLY)
target_include_directories(gangway_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
