sepset_test(engine
  SOURCES engine_test.cc memory_test.cc normalise_test.cc property_test.cc subnet.cc
  LIBRARIES sepset_engine sepset_graph TBB::tbb)
