sepset_test(graph
  SOURCES decomposition_test.cc elimination_test.cc graph_test.cc junction_tree_test.cc
          triangulation_test.cc
  LIBRARIES sepset_graph)
