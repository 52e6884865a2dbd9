gangway_folder(USES gangway_inventory gangway_kube)
# g++ 12 loses track of how Asio allocates a coroutine's frame.
target_compile_options(gangway_controller PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
