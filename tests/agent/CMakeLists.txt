sepset_test(agent
  SOURCES faults_test.cc inference_test.cc random_systems.cc simulation.cc triangulation_test.cc
          verification_test.cc
  LIBRARIES sepset_agent sepset_batch)
