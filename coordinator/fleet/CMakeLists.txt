sepset_library(fleet
  SOURCES commit.cc communicate.cc compile.cc fleet.cc in_process_fleet.cc namesakes.cc
          rooted_tree.cc sensing.cc
  PUBLIC sepset_model sepset_rpc sepset_topology
  PRIVATE sepset_agent)
