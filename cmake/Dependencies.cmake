# Libraries that several folders use. scripts/setup installs them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
# Debian ships no CMake package for Protocol Buffers, so this is CMake's own module.
find_package(Protobuf REQUIRED)

add_library(sepset::abseil INTERFACE IMPORTED)
target_link_libraries(sepset::abseil INTERFACE
  absl::flat_hash_map absl::flat_hash_set absl::random_random absl::status absl::statusor
  absl::strings absl::synchronization absl::time)
add_library(sepset::protobuf INTERFACE IMPORTED)
target_link_libraries(sepset::protobuf INTERFACE protobuf::libprotobuf)

# gRPC's own entry has a bare -lre2, without the parts of Abseil that RE2's archive needs.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ re2)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
add_library(sepset::grpc INTERFACE IMPORTED)
target_link_libraries(sepset::grpc INTERFACE ${GRPC_REFLECTION} PkgConfig::GRPC)
# A sanitizer's suppressions tell libraries apart by their files.
if(SEPSET_STATIC_RPC AND NOT SEPSET_SANITIZE)
  include(${CMAKE_CURRENT_LIST_DIR}/StaticRpc.cmake)
endif()
