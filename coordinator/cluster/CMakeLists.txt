sepset_library(cluster
  SOURCES agent_configs.cc agent_process.cc daemon_fleet.cc launch.cc local_cluster.cc
          other_clusters.cc supervisor.cc up_down.cc
  PUBLIC sepset_fleet sepset_grpc
  PRIVATE sepset_agent_config)
