# Language level, warnings and build options.

option(BUILD_TESTING "Define the unit tests (target unit_tests)" ON)
set(GANGWAY_SANITIZE
    ""
    CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

# Most of a file's time in the compiler and in clang-tidy goes to the libraries' headers, which a folder shares.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -fstack-protector-strong)
# In a folder compiled as one unit, g++ takes a source file's private types for a header's.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(GANGWAY_SANITIZE)
  add_compile_options(-fsanitize=${GANGWAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>) # Asio uses fences, which g++ warns that it cannot follow
  add_link_options(-fsanitize=${GANGWAY_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With a base directory, checkouts in different folders share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${CCACHE})
endif()
