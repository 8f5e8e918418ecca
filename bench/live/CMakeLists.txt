# It starts the `sepset-agent` beside it, so it goes where the programs go.
add_executable(live_benchmark live_benchmark.cc)
target_link_libraries(live_benchmark PRIVATE sepset_cluster)
add_dependencies(live_benchmark sepset-agent)
