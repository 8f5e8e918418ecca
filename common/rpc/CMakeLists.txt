# Calls and routing, without gRPC.
sepset_library(rpc
  SOURCES memory_transport.cc router.cc
  PUBLIC sepset_base sepset_proto)
