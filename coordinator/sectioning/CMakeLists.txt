sepset_library(sectioning
  SOURCES leftover_subnets.cc linking.cc partition.cc replace_files.cc section.cc
  PUBLIC sepset_model sepset_topology)
