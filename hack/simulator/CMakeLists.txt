# A cluster in simulated time around the real Coordinator, for the line's property tests and for `make bench PARTS=line-simulated`.
add_library(line_world STATIC EXCLUDE_FROM_ALL world.cpp)
target_include_directories(line_world PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(line_world PUBLIC gangway_core_coordinator)

add_executable(line-simulator EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(line-simulator PRIVATE line_world)
