find_package(hwy CONFIG REQUIRED)

sepset_library(engine
  SOURCES allocator.cc belief_layout.cc draft_tree.cc engine.cc evaluator.cc footprint.cc join_tree.cc
          kernels.cc memory_budget.cc model_problem.cc plan.cc program.cc schedule.cc scope.cc
          tables.cc tiles.cc variable_order.cc workspace.cc zeros.cc
  PUBLIC sepset_base sepset_graph sepset_model
  PRIVATE hwy::hwy TBB::tbb)
# Highway includes this file once for each instruction set.
set_source_files_properties(kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_SOURCE_DIR})
