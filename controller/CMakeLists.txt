gangway_folder(USES gangway_informer)
