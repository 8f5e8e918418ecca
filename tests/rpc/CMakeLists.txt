set(echo ${CMAKE_CURRENT_BINARY_DIR}/echo.pb)
add_custom_command(
  OUTPUT ${echo}.cc ${echo}.h
  COMMAND protobuf::protoc --cpp_out=${CMAKE_CURRENT_BINARY_DIR} echo.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS echo.proto)
set_source_files_properties(${echo}.cc PROPERTIES COMPILE_OPTIONS -w)

find_package(OpenSSL 3 REQUIRED)
sepset_test(rpc
  SOURCES calls_test.cc identity_test.cc repeats_test.cc tls_test.cc unix_test.cc ${echo}.cc
  LIBRARIES sepset_grpc OpenSSL::Crypto)
target_include_directories(rpc_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
