find_package(OpenSSL 3 REQUIRED)

# The protocols, free of sockets, files and timers.
sepset_library(agent
  SOURCES agent.cc dates.cc options.cc policy.cc state.cc state_commit.cc
          compile/acyclicity_check.cc compile/co_triangulation.cc compile/compilation.cc
          compile/d_sepset_check.cc compile/interface_check.cc compile/model_digest.cc
          compile/moralization.cc compile/placeholders.cc compile/structure.cc
          compile/table_claims.cc compile/tie_check.cc
          inference/answer_wire.cc inference/batches.cc inference/belief_wire.cc
          inference/communication.cc inference/conflict.cc inference/evidence_book.cc
          inference/explanation.cc inference/link_state.cc inference/reasoner.cc
          inference/situation.cc inference/subnet.cc inference/test_ranking.cc
          links/gate.cc links/link.cc links/link_layout.cc links/neighbourhood.cc
          sensing/central_cluster.cc sensing/field.cc sensing/interpreter.cc sensing/letter_wire.cc
          sensing/station.cc sensing/virtual_sepsets.cc
          services/control_service.cc services/describe.cc services/feed.cc
          services/owner_service.cc services/peer_service.cc services/sensing_service.cc
  PUBLIC sepset_model sepset_rpc sepset_topology
  PRIVATE sepset_engine absl::random_random OpenSSL::Crypto)

add_subdirectory(daemon)
add_subdirectory(cli)
