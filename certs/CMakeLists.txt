gangway_folder(USES gangway_kube)
