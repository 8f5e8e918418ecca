sepset_library(agent_config
  SOURCES config.cc write_config.cc
  PUBLIC sepset_agent_base)
