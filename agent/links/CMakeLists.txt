sepset_library(links
  SOURCES gate.cc link.cc link_layout.cc neighbourhood.cc
  PUBLIC sepset_agent_base)
