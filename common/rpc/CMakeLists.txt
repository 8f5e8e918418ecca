sepset_library(rpc
  SOURCES call_history.cc memory_transport.cc router.cc
  PUBLIC sepset_base sepset_proto)
