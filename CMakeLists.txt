cmake_minimum_required(VERSION 3.22)
project(Sepset VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Private, distributed inference in multiply sectioned Bayesian networks")

option(SEPSET_TESTS "Build the tests" ON)
option(SEPSET_BENCHMARKS "Build the benchmarks" ON)
option(SEPSET_STATIC_RPC "Link gRPC, Protocol Buffers and Abseil statically, to start sooner" ON)
option(SEPSET_WERROR "Treat compiler warnings as errors" OFF)
set(SEPSET_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# Each folder depends only on those above it.
add_subdirectory(common/base)
add_subdirectory(common/graph)
add_subdirectory(common/model)
add_subdirectory(common/engine)
add_subdirectory(common/topology)
add_subdirectory(proto)
add_subdirectory(common/rpc)
add_subdirectory(common/grpc)
add_subdirectory(common/cli)
add_subdirectory(agent)
add_subdirectory(coordinator)

include(cmake/Install.cmake)

if(SEPSET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SEPSET_BENCHMARKS)
  add_subdirectory(bench)
endif()
