sepset_library(sectioning
  SOURCES linking.cc partition.cc replace_files.cc section.cc surplus_parts.cc
  PUBLIC sepset_model sepset_topology)
