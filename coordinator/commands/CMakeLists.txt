add_executable(sepset
  check.cc communicate.cc compile.cc diagnose.cc down.cc draw.cc evidence_flags.cc
  evidence_trouble.cc init.cc link.cc main.cc results_format.cc run.cc split.cc
  status.cc system_flags.cc triangulate.cc up.cc)
sepset_headers(sepset PRIVATE .)
target_link_libraries(sepset PRIVATE
  sepset_agent_config sepset_cluster sepset_drawing sepset_library sepset_report sepset_sectioning)
# `sepset` starts the `sepset-agent` beside it.
add_dependencies(sepset sepset-agent)
