add_subdirectory(argo)
gangway_folder(USES gangway_engines_argo)
