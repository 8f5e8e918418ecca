find_package(pugixml CONFIG REQUIRED)
find_library(LIBCSV csv REQUIRED)

sepset_library(model
  SOURCES absorb.cc assignments.cc case_reader.cc moral_graph.cc network.cc read_model.cc
          reading_parser.cc troubleshooting.cc vocabulary.cc write_bif.cc
          formats/bif.cc formats/csv.cc formats/evid.cc formats/graph.cc formats/line_reader.cc
          formats/net.cc formats/network_builder.cc formats/scanner.cc formats/source.cc
          formats/uai.cc formats/uai_order.cc formats/xdsl.cc formats/xml.cc formats/xmlbif.cc
  PUBLIC sepset_base sepset_graph
  PRIVATE pugixml::pugixml ${LIBCSV})
sepset_headers(sepset_model PUBLIC . formats)
