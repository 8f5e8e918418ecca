sepset_benchmark(graph SOURCES graph_benchmark.cc LIBRARIES sepset_graph sepset_model)
