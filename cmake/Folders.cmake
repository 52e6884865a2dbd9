# One library a folder. A folder can include only the folders that it links, so the build enforces the layers.

if(BUILD_TESTING)
  find_package(Catch2 REQUIRED)
  enable_testing()
  add_custom_target(unit_tests)
  if(Catch2_VERSION_MAJOR GREATER 2)
    add_library(test_main INTERFACE)
    target_link_libraries(test_main INTERFACE Catch2::Catch2WithMain)
  else()
    add_library(test_main OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tests/main.cpp)
    target_link_libraries(test_main PUBLIC Catch2::Catch2)
    target_compile_options(test_main PRIVATE -O0)
  endif()
  target_compile_definitions(Catch2::Catch2 INTERFACE GANGWAY_CATCH_MAJOR=${Catch2_VERSION_MAJOR})
endif()

# gangway_folder([WITH_SUBFOLDERS] USES <targets>... [TESTS_USE <targets>...]) defines the library for the current folder, named
# gangway_<path>, and the program <path>_test from the same folder under tests/. <path> is the folder's, as in core_planner.
function(gangway_folder)
  cmake_parse_arguments(arg "WITH_SUBFOLDERS" "" "USES;TESTS_USE" ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE "/" "_" name ${folder})

  if(arg_WITH_SUBFOLDERS)
    set(find GLOB_RECURSE)
  else()
    set(find GLOB)
  endif()

  # An include root that holds this folder's headers alone, and not those of a subfolder that is a library of its own.
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(REMOVE_RECURSE ${root})
  file(${find} headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.h)
  foreach(header ${headers})
    cmake_path(GET header PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${header} ${root}/${header} SYMBOLIC)
  endforeach()

  file(${find} sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(gangway_${name} STATIC ${sources})
  target_include_directories(gangway_${name} PUBLIC ${root})
  target_link_libraries(gangway_${name} PUBLIC ${arg_USES})

  file(${find} tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(BUILD_TESTING AND tests)
    add_executable(${name}_test EXCLUDE_FROM_ALL ${tests})
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
    # Optimising test code triples its build time and proves nothing.
    target_compile_options(${name}_test PRIVATE -O0)
    target_link_libraries(${name}_test PRIVATE gangway_${name} test_main ${arg_TESTS_USE})
    add_test(
      NAME ${name}
      COMMAND ${name}_test
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    add_dependencies(unit_tests ${name}_test)
  endif()
endfunction()
