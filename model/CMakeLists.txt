gangway_folder(USES gangway_base)
