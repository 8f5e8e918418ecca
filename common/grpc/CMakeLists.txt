find_package(OpenSSL 3 REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(service health reflection)
  set(stem ${generated}/common/grpc/${service}.pb)
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc --cpp_out=${generated} common/grpc/${service}.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${service}.proto)
  set_source_files_properties(${stem}.cc PROPERTIES COMPILE_OPTIONS "-w;-O1")
  list(APPEND messages ${stem}.cc)
endforeach()

sepset_library(grpc
  SOURCES authenticator.cc call_queue.cc dialler.cc grpc_server.cc grpc_transport.cc grpc_wire.cc
          identity.cc liveness.cc reflection.cc server_threads.cc stream_queue.cc unix_socket.cc
          watchdog.cc ${messages}
  PUBLIC sepset_rpc
  PRIVATE sepset::grpc OpenSSL::Crypto Threads::Threads)
target_include_directories(sepset_grpc SYSTEM PUBLIC ${generated})
