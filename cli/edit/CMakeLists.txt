gangway_folder(USES gangway_cli)
