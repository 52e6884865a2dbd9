add_subdirectory(line)
add_subdirectory(keys)
add_subdirectory(locks)
