sepset_library(simulation
  SOURCES random_systems.cc simulation.cc
  PUBLIC sepset_agent sepset_library sepset_links sepset_test_support GTest::gmock)
target_compile_options(sepset_simulation PRIVATE -O0)

sepset_test(agent
  SOURCES faults_test.cc inference_test.cc memory_limit_test.cc triangulation_test.cc
          troubleshooting_test.cc verification_test.cc
  LIBRARIES sepset_simulation)
