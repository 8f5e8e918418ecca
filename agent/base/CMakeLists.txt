sepset_library(agent_base
  SOURCES dates.cc options.cc policy.cc
  PUBLIC sepset_model sepset_rpc sepset_topology)
