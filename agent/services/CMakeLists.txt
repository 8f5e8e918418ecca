sepset_library(services
  SOURCES control_service.cc describe.cc feed.cc owner_service.cc peer_service.cc sensing_service.cc
  PUBLIC sepset_agent_state)
