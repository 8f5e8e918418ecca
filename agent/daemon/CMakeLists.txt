find_package(nlohmann_json CONFIG REQUIRED)
# pkg-config, since the CMake package insists on libcurl for a part that is not used.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull prometheus-cpp-core)

sepset_library(daemon
  SOURCES credentials.cc current_agent.cc daemon.cc evidence_log.cc feed_relay.cc listeners.cc
          log.cc metrics.cc reporter.cc watch.cc workers.cc
  PUBLIC sepset_agent sepset_agent_config sepset_audit sepset_grpc
  PRIVATE sepset_sqlite nlohmann_json::nlohmann_json PkgConfig::prometheus spdlog::spdlog)
