sepset_library(batch
  SOURCES batch.cc batch_sizing.cc case_stream.cc catalogue.cc interpretations.cc
  PUBLIC sepset_cli sepset_fleet)
