sepset_library(topology
  SOURCES cluster_folder.cc hypertree.cc sensing.cc system.cc to_yaml.cc yaml.cc
  PUBLIC sepset_base
  PRIVATE sepset_model yaml-cpp)
