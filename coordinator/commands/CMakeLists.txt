add_executable(sepset
  check.cc communicate.cc compile.cc down.cc init.cc main.cc run.cc status.cc system_flags.cc
  triangulate.cc up.cc
  diagnose.cc draw.cc link.cc split.cc)
target_link_libraries(sepset PRIVATE sepset_batch sepset_cluster TBB::tbb)
target_link_libraries(sepset PRIVATE
  sepset_agent_config sepset_drawing sepset_report sepset_sectioning)
# `sepset` starts the `sepset-agent` beside it.
add_dependencies(sepset sepset-agent)
