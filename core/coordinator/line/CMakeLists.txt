gangway_folder(USES gangway_core_model TESTS_USE line_world)

if(TARGET core_coordinator_line_test)
  # The linker would give the simulated cluster the tests' unoptimised copies of each template, which doubles its time.
  target_compile_options(core_coordinator_line_test PRIVATE -O2)
endif()
