gangway_folder(USES gangway_model PkgConfig::brotli PkgConfig::zstd ZLIB::ZLIB TESTS_USE gangway_cache)
