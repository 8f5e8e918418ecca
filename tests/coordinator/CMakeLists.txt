sepset_test(sectioning
  SOURCES sectioning_test.cc
  LIBRARIES sepset_sectioning sepset_simulation)
