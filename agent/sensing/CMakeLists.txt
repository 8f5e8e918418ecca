sepset_library(sensing
  SOURCES central_cluster.cc field.cc interpreter.cc station.cc vector_wire.cc virtual_sepsets.cc
  PUBLIC sepset_inference)
