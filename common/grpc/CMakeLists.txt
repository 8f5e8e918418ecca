find_package(OpenSSL 3 REQUIRED)

set(health ${CMAKE_CURRENT_BINARY_DIR}/generated/common/grpc/health.pb)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/generated)
add_custom_command(
  OUTPUT ${health}.cc ${health}.h
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR}/generated common/grpc/health.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS health.proto)
set_source_files_properties(${health}.cc PROPERTIES COMPILE_OPTIONS "-w;-O1")

sepset_library(grpc
  SOURCES authenticator.cc call_queue.cc dialler.cc grpc_server.cc grpc_transport.cc grpc_wire.cc
          identity.cc liveness.cc unix_socket.cc watchdog.cc ${health}.cc
  PUBLIC sepset_rpc
  PRIVATE sepset::grpc OpenSSL::Crypto Threads::Threads)
target_include_directories(sepset_grpc SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/generated)
