find_package(ZLIB REQUIRED)

sepset_test(model
  SOURCES absorb_test.cc bif_test.cc cases_test.cc formats_test.cc uai_order_test.cc
          vocabulary_test.cc
  LIBRARIES sepset_model ZLIB::ZLIB)
