add_subdirectory(cluster)
add_subdirectory(fleet)
add_subdirectory(batch)
add_subdirectory(commands)
