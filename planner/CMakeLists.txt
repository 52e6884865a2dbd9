gangway_folder(USES gangway_model)
if(TARGET planner_test)
  # The simulation takes millions of steps.
  target_compile_options(planner_test PRIVATE -O1)
endif()
