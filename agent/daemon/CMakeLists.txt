# The configuration alone, which the local launcher writes.
sepset_library(agent_config
  SOURCES config.cc write_config.cc
  PUBLIC sepset_base
  PRIVATE sepset_topology)

# What the agent keeps on disk.
find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)
sepset_library(agent_state
  SOURCES abridge.cc audit.cc audit_labels.cc database.cc ring_file.cc sqlite_store.cc
  PUBLIC sepset_base sepset_rpc
  PRIVATE absl::cleanup absl::random_random SQLite::SQLite3 ZLIB::ZLIB)

# pkg-config, since the CMake package insists on libcurl for a part that is not used.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull prometheus-cpp-core)
sepset_library(daemon
  SOURCES credentials.cc current_agent.cc daemon.cc evidence_log.cc feed_relay.cc listeners.cc log.cc metrics.cc
          reporter.cc watch.cc workers.cc
  PUBLIC sepset_agent_config sepset_agent_state sepset_grpc
  PRIVATE sepset_agent sepset_cli sepset_model PkgConfig::prometheus spdlog::spdlog)
