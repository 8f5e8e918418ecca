find_package(benchmark CONFIG REQUIRED)

add_subdirectory(micro/graph)
add_subdirectory(micro/model)
add_subdirectory(micro/engine)
add_subdirectory(live)
