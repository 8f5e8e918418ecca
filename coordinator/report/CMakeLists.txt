sepset_library(report
  SOURCES report.cc
  PUBLIC sepset_cli sepset_model sepset_topology
  PRIVATE sepset_drawing)
