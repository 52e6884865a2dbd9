# The fuzz targets in tests/fuzz. An ordinary build runs them as the unit test `fuzz`, on their seeds and on a fixed set
# of mutations. With GANGWAY_FUZZ and clang, they are also linked with libFuzzer, as the program `fuzzer`.

option(GANGWAY_FUZZ "Instrument everything for libFuzzer, ASan and UBSan" OFF)

if(GANGWAY_FUZZ)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
  add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

if(BUILD_TESTING)
  set(folder ${PROJECT_SOURCE_DIR}/tests/fuzz)
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${folder}/mutate.cpp ${folder}/objects.cpp ${folder}/texts.cpp
                                  ${folder}/watch.cpp)
  target_include_directories(fuzz_targets PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(fuzz_targets PUBLIC gangway_webhooks)
  target_compile_options(fuzz_targets PRIVATE -O0)

  add_executable(fuzz_test EXCLUDE_FROM_ALL ${folder}/replay_test.cpp)
  target_compile_options(fuzz_test PRIVATE -O0)
  target_link_libraries(fuzz_test PRIVATE fuzz_targets gangway_kube_client test_main)
  add_test(
    NAME fuzz
    COMMAND fuzz_test
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_dependencies(unit_tests fuzz_test)

  # Defined in every build, so that the linter knows how to compile it. It takes from kube/ only what does no I/O.
  add_executable(fuzzer EXCLUDE_FROM_ALL ${folder}/libfuzzer.cpp kube/client/line_splitter.cpp kube/client/message.cpp
                                         kube/client/resource.cpp kube/client/watch_machine.cpp)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  if(GANGWAY_FUZZ)
    # The checks' own branches would only distract the search.
    target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link,undefined -O1)
  endif()
endif()
