sepset_library(cluster
  SOURCES listening_process.cc local_cluster.cc warden.cc
  PUBLIC sepset_grpc sepset_topology
  PRIVATE sepset_agent sepset_agent_config sepset_model)
