# What the commands share.
gangway_folder(USES gangway_kube_informer)

add_subdirectory(plan)
add_subdirectory(status)
add_subdirectory(usage)
add_subdirectory(edit)
add_subdirectory(doctor)
add_subdirectory(init)
add_subdirectory(ui)

add_executable(gangway main.cpp)
target_link_libraries(gangway PRIVATE gangway_cli_plan gangway_cli_edit gangway_cli_doctor gangway_cli_init gangway_cli_ui gangway_server
                                      CLI11::CLI11)
target_compile_definitions(gangway PRIVATE GANGWAY_VERSION="${PROJECT_VERSION}" $<$<BOOL:${GANGWAY_STATIC}>:GANGWAY_STATIC>)
