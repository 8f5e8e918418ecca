sepset_library(report
  SOURCES report.cc
  PUBLIC sepset_cli sepset_library
  PRIVATE sepset_drawing)
