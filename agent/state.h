// What the three services share: the model, the evidence, and the compilations.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "agent/compile/compilation.h"
#include "agent/inference/evidence_book.h"
#include "agent/inference/reasoner.h"
#include "agent/options.h"
#include "agent/sensing/interpreter.h"
#include "agent/store.h"

namespace sepset {

// A new compilation is prepared beside the one in use, which goes on answering until it is
// replaced. Thread-safe; calls under way keep what they started with.
class AgentState {
 public:
  AgentState(Model model, AgentOptions options, const StoredState& stored);

  const Model& model() const { return model_; }
  const AgentOptions& options() const { return options_; }
  const Vocabulary& vocabulary() const { return vocabulary_; }
  EvidenceBook& evidence() { return evidence_; }
  void NotifyChange() const;

  // The errors of these four are fit for anyone's eyes.
  absl::Status Configure(const v1::ConfigureRequest& request);
  absl::Status Build(const v1::BuildRequest& request);
  absl::StatusOr<std::shared_ptr<Compilation>> compilation(uint64_t id) const;
  absl::StatusOr<std::shared_ptr<Reasoner>> reasoner() const;

  // Sensor interpretation: the last field prepared, that of a compilation, and what is in use. Each
  // may be null.
  std::shared_ptr<Field> latest_field() const;
  std::shared_ptr<Field> field(uint64_t id) const;
  std::shared_ptr<Interpreter> interpreter() const;

  // The last subnet built, in use or not. May be null.
  std::shared_ptr<const Subnet> latest_subnet() const;
  std::string private_failure() const;
  v1::GetStatusResponse Status() const;

 private:
  absl::Status Restore(const v1::StoredCompilation& compilation,
                       std::span<const v1::StoredBelief> beliefs);
  // Compiles the engine of a Bayesian subnet; a bare graph gets null.
  absl::StatusOr<std::shared_ptr<Reasoner>> NewReasoner(const std::shared_ptr<Subnet>& subnet);
  absl::Status PutToUse(const std::shared_ptr<Subnet>& subnet);
  absl::Status PrepareField(const std::shared_ptr<const Neighbourhood>& neighbourhood);
  absl::Status BuildField(const std::shared_ptr<Field>& field, const v1::BuildRequest& request);
  std::shared_ptr<Interpreter> NewInterpreter(std::shared_ptr<Field> field);
  // Keeps the cause of a failure for the owner, and returns what anyone may be told.
  absl::Status Conceal(const absl::Status& status);

  const Model model_;
  const AgentOptions options_;
  const Vocabulary vocabulary_;
  const uint64_t incarnation_;
  EvidenceBook evidence_;

  std::mutex build_mutex_;  // Keeps the store and the compilation in use changing together.
  uint64_t epoch_ = 0;      // Of the latest interpreter. Guarded by `build_mutex_`.
  mutable std::mutex mutex_;
  uint64_t latest_id_ = 0;
  uint64_t id_in_use_ = 0;
  std::shared_ptr<Compilation> compilation_;
  std::shared_ptr<const Subnet> latest_subnet_;
  std::shared_ptr<Reasoner> reasoner_;
  std::shared_ptr<Field> field_;
  std::shared_ptr<Interpreter> interpreter_;
  std::string private_failure_;
};

}  // namespace sepset
