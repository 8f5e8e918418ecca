// What an agent does with the compilation that it has in use. ExactInference and Interpreter
// (agent/sensing) implement it for the two modes.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "agent/inference/evidence_store.h"
#include "agent/links/neighbourhood.h"
#include "common/model/vocabulary.h"
#include "common/rpc/router.h"
#include "sepset/v1/owner.pb.h"
#include "sepset/v1/peer.pb.h"
#include "sepset/v1/stored.pb.h"

namespace sepset {

// The refusal of an agent that holds a bare graph.
inline absl::Status NoProbabilities(std::string_view agent) {
  return FailedPrecondition("{} holds a bare graph, which has no probabilities", agent);
}

// What an InferenceMode starts from.
struct InferenceInputs {
  EvidenceSource evidence;
  const Vocabulary* vocabulary = nullptr;  // Must outlive the inference.
  // After a restart, what the store holds of the neighbours' messages. Otherwise null.
  const std::vector<v1::StoredBelief>* stored_beliefs = nullptr;
  // The agent may only ever answer batches, so it calls no neighbour until it has a reason to.
  bool idle = false;
};

// A call that a mode does not override is refused. The base class by itself therefore stands for an
// agent that can answer nothing, because it is not compiled or holds a bare graph. Thread-safe.
class InferenceMode {
 public:
  // `refusal` says why the calls that are not overridden fail.
  InferenceMode(std::string agent, absl::Status refusal)
      : agent_(std::move(agent)), refusal_(std::move(refusal)) {}
  virtual ~InferenceMode() = default;

  // The owner's calls. Their errors may name private variables.
  virtual absl::Status Query(const CallContext&, const v1::QueryRequest&, v1::QueryResponse*) {
    return refusal_;
  }
  virtual absl::Status RankTests(const CallContext&, const v1::RankTestsRequest&,
                                 v1::RankTestsResponse*) {
    return refusal_;
  }
  // The batch keeps the context's stop token. Once that is stopped, every evaluation of the batch
  // gives up, and its calls fail with kCancelled.
  virtual absl::Status LoadCases(const CallContext&, const v1::LoadCasesRequest&) {
    return refusal_;
  }
  // Forgets the batch, whether or not it succeeds.
  virtual absl::Status TakeAnswers(const CallContext&, const v1::TakeAnswersRequest&,
                                   v1::TakeAnswersResponse*) {
    return refusal_;
  }
  // Adds what depends on the compilation to a description that already lists the variables.
  virtual void Describe(const v1::DescribeRequest&, v1::DescribeResponse*) const {}

  // The coordinator's calls.
  virtual absl::Status Communicate(const CallContext&, const v1::CommunicateRequest&,
                                   v1::CommunicateResponse*) {
    return refusal_;
  }
  // Adds the phase, the stale agents, and whether the evidence is impossible.
  virtual void AddStatus(v1::GetStatusResponse*) const {}

  // The neighbours' calls in the exact mode.
  virtual absl::Status CollectBelief(const CallContext&, const v1::CollectBeliefRequest&,
                                     v1::CollectBeliefResponse*) {
    return refusal_;
  }
  virtual absl::Status DistributeBelief(const CallContext&, const v1::DistributeBeliefRequest&,
                                        v1::DistributeBeliefResponse*) {
    return refusal_;
  }
  virtual absl::Status DistributeExplanation(const CallContext&,
                                             const v1::DistributeExplanationRequest&,
                                             v1::DistributeExplanationResponse*) {
    return refusal_;
  }

  // The neighbours' calls in sensor interpretation.
  virtual absl::Status ComparePriors(const CallContext&, const v1::ComparePriorsRequest&,
                                     v1::ComparePriorsResponse*) {
    return WrongCompilation(agent_);
  }
  virtual absl::Status ShareVectors(const CallContext&, const v1::ShareVectorsRequest&,
                                    v1::ShareVectorsResponse*) {
    return WrongCompilation(agent_);
  }

  // The agent's own work, as the functions of these names in agent/agent.h describe it. Maintain
  // leaves the publishing to its caller.
  virtual absl::Status PushAndSave(absl::Time /*deadline*/) { return absl::OkStatus(); }
  virtual absl::Status Maintain(absl::Time /*deadline*/) { return absl::OkStatus(); }
  virtual absl::Time Send(std::string_view /*neighbour*/, absl::Time /*deadline*/) {
    return absl::InfiniteFuture();
  }

 private:
  const std::string agent_;
  const absl::Status refusal_;
};

}  // namespace sepset
