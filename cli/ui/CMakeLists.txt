gangway_folder(USES gangway_cli_status gangway_cli_usage gangway_server_http)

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
target_include_directories(gangway_cli_ui PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
