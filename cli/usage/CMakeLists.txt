gangway_folder(USES gangway_cli TESTS_USE gangway_cli_ui)
