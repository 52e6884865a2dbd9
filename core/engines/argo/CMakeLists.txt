gangway_folder(USES gangway_core_engines_common PkgConfig::brotli PkgConfig::zstd ZLIB::ZLIB TESTS_USE gangway_core_cache)
