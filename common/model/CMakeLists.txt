sepset_library(model
  SOURCES moral_graph.cc read_model.cc write_bif.cc
          formats/bif.cc formats/graph.cc formats/net.cc formats/network_builder.cc
          formats/scanner.cc formats/source.cc
  PUBLIC sepset_base sepset_graph)
