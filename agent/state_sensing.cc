// The part of AgentState that compiles for sensor interpretation, where each agent works alone.
#include <algorithm>
#include <utility>

#include "agent/state.h"

namespace sepset {

// Comparing priors takes the engine, so it is compiled at once.
absl::Status AgentState::PrepareField(const std::shared_ptr<const Neighbourhood>& neighbourhood) {
  SEPSET_RETURN_IF_ERROR(CheckSensing(*neighbourhood));
  const uint64_t id = neighbourhood->compilation();
  const std::lock_guard build_lock(build_mutex_);
  if (field(id) != nullptr) return absl::OkStatus();
  const absl::StatusOr<std::shared_ptr<Field>> compiled = Field::Compile(neighbourhood);
  SEPSET_RETURN_IF_ERROR(Conceal(compiled.status()));
  const std::lock_guard lock(mutex_);
  if (id <= latest_id_) return Aborted("{} has begun a later compilation", options_.name);
  latest_id_ = id;
  compilation_ = nullptr;
  field_ = *compiled;
  return absl::OkStatus();
}

absl::Status AgentState::BuildField(const std::shared_ptr<Field>& field,
                                    const v1::BuildRequest& request) {
  const uint64_t id = field->neighbourhood().compilation();
  const std::lock_guard build_lock(build_mutex_);
  if (id_in_use_ >= id) return absl::OkStatus();
  if (options_.store != nullptr) {
    const Structure structure{field->shared_neighbourhood(),
                              std::vector<bool>(model_.variables.size(), true)};
    SEPSET_RETURN_IF_ERROR(Conceal(options_.store->SaveCompilation(ToStored(structure))));
  }
  std::shared_ptr<Interpreter> interpreter = NewInterpreter(field);
  // An agent that is built for some cases may never have a use for live messages.
  if (request.expected_cases() > 0) interpreter->live().Doze();
  {
    const std::lock_guard lock(mutex_);
    interpreter_.swap(interpreter);
    reasoner_ = nullptr;
    latest_subnet_ = nullptr;
    id_in_use_ = id;
  }
  NotifyChange();
  return absl::OkStatus();
}

std::shared_ptr<Interpreter> AgentState::NewInterpreter(std::shared_ptr<Field> field) {
  // An epoch is the incarnation, or without a store the time, above a count of the compilations.
  constexpr int kCounterBits = 20;
  const uint64_t start = options_.store ? incarnation_ : absl::ToUnixMillis(options_.clock());
  epoch_ = std::max(epoch_ + 1, start << kCounterBits);
  return std::make_shared<Interpreter>(std::move(field), epoch_,
                                       [this] { return evidence_.Snapshot(); });
}

std::shared_ptr<Field> AgentState::latest_field() const {
  const std::lock_guard lock(mutex_);
  return field_ == nullptr && interpreter_ != nullptr ? interpreter_->shared_field() : field_;
}

std::shared_ptr<Field> AgentState::field(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  return id == latest_id_ ? field_ : nullptr;
}

std::shared_ptr<Interpreter> AgentState::interpreter() const {
  const std::lock_guard lock(mutex_);
  return interpreter_;
}

}  // namespace sepset
