gangway_folder(USES gangway_cli gangway_certs)
