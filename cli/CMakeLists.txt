add_executable(gangway main.cpp)
target_link_libraries(gangway PRIVATE gangway_server CLI11::CLI11)
