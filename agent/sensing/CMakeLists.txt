sepset_library(sensing
  SOURCES central_cluster.cc describe_field.cc field.cc interpreter.cc sensing_compilation.cc
          station.cc vector_wire.cc virtual_sepsets.cc
  PUBLIC sepset_inference)
