sepset_library(agent_state
  SOURCES commit.cc state.cc
  PUBLIC sepset_sensing)
