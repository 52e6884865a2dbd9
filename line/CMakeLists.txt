gangway_folder(USES gangway_model TESTS_USE line_world)
