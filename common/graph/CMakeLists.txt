sepset_library(graph
  SOURCES atoms.cc elimination.cc forced_edges.cc graph.cc greedy_piece.cc junction_tree.cc
          local_search.cc maximum_cardinality.cc minimal_triangulation.cc triangulation.cc
  PRIVATE sepset::abseil)
