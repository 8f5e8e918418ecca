sepset_library(services
  SOURCES control_service.cc feed.cc owner_service.cc peer_service.cc
  PUBLIC sepset_agent_state)
