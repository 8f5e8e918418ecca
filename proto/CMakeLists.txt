# Messages only. common/rpc finds each method by its descriptor, so no gRPC stubs are generated.
set(protos
  sepset/v1/audit.proto
  sepset/v1/control.proto
  sepset/v1/owner.proto
  sepset/v1/peer.proto
  sepset/v1/stored.proto
  sepset/v1/types.proto)

list(TRANSFORM protos REPLACE "\\.proto$" ".pb.cc" OUTPUT_VARIABLE sources)
list(TRANSFORM protos REPLACE "\\.proto$" ".pb.h" OUTPUT_VARIABLE headers)
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${protos})

add_library(sepset_proto STATIC ${sources} ${headers})
set_target_properties(sepset_proto PROPERTIES UNITY_BUILD OFF)
target_include_directories(sepset_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(sepset_proto PRIVATE -w -O1)
target_link_libraries(sepset_proto PUBLIC sepset::protobuf)
