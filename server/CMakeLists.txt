gangway_folder(USES gangway_certs)
