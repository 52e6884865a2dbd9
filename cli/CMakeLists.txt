gangway_folder(USES gangway_advice gangway_server)

add_executable(gangway main.cpp)
target_link_libraries(gangway PRIVATE gangway_cli CLI11::CLI11)
target_compile_definitions(gangway PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}")
