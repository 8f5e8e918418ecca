sepset_library(sectioning
  SOURCES linking.cc partition.cc section.cc
  PUBLIC sepset_model sepset_topology)
