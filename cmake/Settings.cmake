# Language level, warnings and build options.

option(BUILD_TESTING "Define the unit tests (target unit_tests)" ON)
# The Makefile turns this on. It is off for packagers, since each new compiler brings new warnings.
option(GANGWAY_WERROR "Treat warnings as errors" OFF)
option(GANGWAY_STATIC "Link the programs statically" OFF)
set(GANGWAY_SANITIZE
    ""
    CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

# Most of a file's time in the compiler and in clang-tidy goes to the libraries' headers, which a folder shares.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${GANGWAY_WERROR}>:-Werror>)
# In a folder compiled as one unit, g++ takes a source file's private types for a header's.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# Hardening, as Debian's packages have it.
add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection -Werror=format-security)
add_link_options($<IF:$<BOOL:${GANGWAY_STATIC}>,-static-pie,-pie> LINKER:-z,relro,-z,now,-z,noexecstack)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT GANGWAY_SANITIZE)
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()

# A release's program is optimised as a whole. Fat objects spare the unit tests that work.
if(GANGWAY_STATIC)
  add_compile_options(-flto=auto -ffat-lto-objects)
  add_link_options($<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,gangway>,-flto=auto,-fno-lto>)
endif()

if(GANGWAY_SANITIZE)
  # -O1 compiles faster, and keeps more frames in a report.
  add_compile_options(-O1 -fsanitize=${GANGWAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>) # Asio uses fences, which g++ warns that it cannot follow
  add_link_options(-fsanitize=${GANGWAY_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # With a base directory, checkouts in different folders share their objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  ${CCACHE})
endif()
