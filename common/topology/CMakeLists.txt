sepset_library(topology
  SOURCES agent_graph.cc cluster_folder.cc flows.cc hypertree.cc sensing.cc system.cc to_json.cc
          to_yaml.cc yaml.cc yaml_text.cc
  PUBLIC sepset_base
  PRIVATE sepset_model nlohmann_json::nlohmann_json yaml-cpp)
