gangway_folder(USES gangway_inventory gangway_kube)
# g++ 12 loses track of how Asio allocates a coroutine's frame.
set_source_files_properties(loop.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
