gangway_folder(USES gangway_core_cache gangway_kube_client TESTS_USE fake_api_server)
# g++ 12 loses track of how Asio allocates a coroutine's frame.
target_compile_options(gangway_kube_informer PUBLIC $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
