sepset_library(batch
  SOURCES batch.cc case_stream.cc catalogue.cc interpretations.cc pace.cc
  PUBLIC sepset_cli sepset_fleet sepset_model
  PRIVATE TBB::tbb)
