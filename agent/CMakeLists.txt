add_subdirectory(base)
add_subdirectory(links)
add_subdirectory(compile)
add_subdirectory(inference)
add_subdirectory(sensing)
add_subdirectory(state)
add_subdirectory(services)

# The protocols, free of sockets, files and timers.
sepset_library(agent
  SOURCES agent.cc
  PUBLIC sepset_agent_base
  PRIVATE sepset_services)

add_subdirectory(config)
add_subdirectory(audit)
add_subdirectory(sqlite)
add_subdirectory(daemon)
add_subdirectory(cli)
