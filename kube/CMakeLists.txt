gangway_folder(USES gangway_base OpenSSL::SSL Threads::Threads)
