sepset_library(drawing
  SOURCES dot.cc graphviz.cc
  PUBLIC sepset_proto sepset_topology)
