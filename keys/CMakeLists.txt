gangway_folder(USES gangway_model)
