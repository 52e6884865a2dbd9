add_subdirectory(line)
add_subdirectory(keys)
