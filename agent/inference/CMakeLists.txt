sepset_library(inference
  SOURCES answer_wire.cc batches.cc belief_state.cc belief_wire.cc communication.cc conflict.cc
          describe.cc evaluation.cc evidence_store.cc exact_compilation.cc exact_inference.cc
          explanation.cc link_state.cc link_states.cc subnet.cc test_ranking.cc
  PUBLIC sepset_compile sepset_engine)
