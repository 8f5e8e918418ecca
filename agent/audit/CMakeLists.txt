find_package(ZLIB REQUIRED)

sepset_library(audit
  SOURCES abridge.cc audit.cc audit_labels.cc audit_text.cc labels_text.cc ring_file.cc
  PUBLIC sepset_rpc
  PRIVATE sepset_cli sepset_engine ZLIB::ZLIB)
