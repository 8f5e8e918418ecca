sepset_library(cluster
  SOURCES agent_configs.cc agent_process.cc launch.cc local_cluster.cc other_clusters.cc up_down.cc
          warden.cc
  PUBLIC sepset_grpc sepset_topology
  PRIVATE sepset_agent sepset_agent_config sepset_model)
