#include "agent/inference/explanation.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "agent/inference/belief_wire.h"

namespace sepset {
namespace {

absl::Status Superseded(const std::string& agent) {
  return Aborted("{} is working on another explanation", agent);
}

// The cause may be private to the neighbour's link, so the error gives only the neighbour's name.
absl::Status Unfinished(const Link& link) {
  return Unavailable("the explanation could not be finished at or beyond {}", link.neighbour());
}

// `cases` with the states that the caller chose for the link's variables as further findings.
absl::StatusOr<Cases> WithChoices(const Cases& cases, const Model& model, const Link& link,
                                  const v1::DistributeExplanationRequest& request) {
  const std::vector<VariableId>& shared = link.shared();
  absl::Status misfit = InvalidArgument("the explanation does not fit the link");
  if (request.states_size() != cases.size() * shared.size() ||
      request.log_probabilities_size() != cases.size()) {
    return misfit;
  }
  std::vector<std::vector<int>> orders;
  orders.reserve(shared.size());
  for (const VariableId variable : shared)
    orders.push_back(StatesByName(model.variables[variable]));

  Cases chosen{.likelihoods = cases.likelihoods};
  const uint32_t* position = request.states().data();
  for (int index = 0; index < cases.size(); ++index) {
    absl::c_copy(cases.findings_of(index), std::back_inserter(chosen.findings));
    for (size_t i = 0; i < shared.size(); ++i, ++position) {
      if (*position >= orders[i].size()) return misfit;
      chosen.findings.push_back({shared[i], orders[i][*position]});
    }
    chosen.EndCase();
  }
  return chosen;
}

}  // namespace

absl::Status Explainer::RunAsRoot(absl::Time deadline, const std::stop_token& stop) {
  const uint64_t id = neighbourhood().options().random() | 1;
  SEPSET_ASSIGN_OR_RETURN(const auto collected, Collect(id, kNoLink, deadline));
  return Choose(collected, *collected->inputs.evidence, {}, deadline, stop);
}

absl::Status Explainer::Answer(int caller, const v1::CollectBeliefRequest& request,
                               v1::CollectBeliefResponse* response, absl::Time deadline) {
  SEPSET_ASSIGN_OR_RETURN(const auto collected, Collect(request.explanation(), caller, deadline));
  const sepset::Answer answer =
      belief_state_.subnet().engine()->Evaluate({.semiring = Semiring::kMax,
                                                 .cases = collected->inputs.evidence.get(),
                                                 .incoming = collected->beliefs,
                                                 .outgoing = {caller},
                                                 .normalise = !belief_state_.subnet().sends_scale(),
                                                 .stop = belief_state_.stop()});
  if (answer.stopped) return CheckNotStopped(belief_state_.stop());
  WriteBelief(*answer.outgoing[0], response->mutable_report()->mutable_belief());
  return absl::OkStatus();
}

absl::Status Explainer::Answer(int caller, const v1::DistributeExplanationRequest& request,
                               absl::Time deadline) {
  std::shared_ptr<const Collected> collected;
  {
    const MutexLock lock(mutex_);
    collected = collected_;
  }
  if (collected == nullptr || collected->id != request.explanation() ||
      collected->caller != caller) {
    return Superseded(neighbourhood().name());
  }
  SEPSET_ASSIGN_OR_RETURN(const Cases cases,
                          WithChoices(*collected->inputs.evidence, neighbourhood().model(),
                                      neighbourhood().link(caller), request));
  return Choose(collected, cases,
                {.log_probabilities = {request.log_probabilities().begin(),
                                       request.log_probabilities().end()},
                 .has_scale = request.has_scale()},
                deadline, belief_state_.stop());
}

absl::StatusOr<std::shared_ptr<const Explainer::Collected>> Explainer::Collect(
    uint64_t id, int caller, absl::Time deadline) {
  // A repeated call must reuse the first one's beliefs, since the explanation is chosen from those.
  const auto repeated = [&] {
    mutex_.AssertHeld();
    return collected_ != nullptr && collected_->id == id && collected_->caller == caller;
  };
  if (const MutexLock lock(mutex_); repeated()) return collected_;
  auto collected =
      std::make_shared<Collected>(Collected{id, caller, belief_state_.input_version()});
  collected->beliefs.resize(neighbourhood().size());

  std::vector<Exchange<v1::CollectBeliefRequest, v1::CollectBeliefResponse>> exchanges;
  for (const int link : neighbourhood().LinksBut(caller)) {
    auto& exchange = exchanges.emplace_back();
    exchange.link = link;
    *exchange.request.mutable_scope() = belief_state_.scope();
    exchange.request.set_explanation(id);
  }
  neighbourhood().CallAll(exchanges, deadline);
  for (const auto& [link, request, response, status] : exchanges) {
    const auto belief = ReadBelief(belief_state_.subnet(), link, collected->inputs.evidence->size(),
                                   response.report().belief());
    if (!status.ok() || !belief.ok()) return Unfinished(neighbourhood().link(link));
    collected->beliefs[link] = *belief;
  }

  belief_state_.NoteExplanation(collected->inputs);
  const MutexLock lock(mutex_);
  if (repeated()) return collected_;
  explanation_ = nullptr;
  collected_ = std::move(collected);
  return collected_;
}

absl::Status Explainer::Choose(const std::shared_ptr<const Collected>& collected,
                               const Cases& cases, Explanation explanation, absl::Time deadline,
                               const std::stop_token& stop) {
  std::vector<VariableId> all(neighbourhood().model().variables.size());
  std::iota(all.begin(), all.end(), 0);
  sepset::Answer answer = belief_state_.subnet().engine()->Evaluate({.semiring = Semiring::kMax,
                                                                     .cases = &cases,
                                                                     .incoming = collected->beliefs,
                                                                     .variables = all,
                                                                     .log_probability = true,
                                                                     .stop = stop});
  if (answer.stopped) return CheckNotStopped(stop);
  explanation.states = std::move(answer.explanation);
  if (collected->caller == kNoLink) {
    explanation.log_probabilities = std::move(answer.log_probabilities);
    explanation.has_scale = belief_state_.subnet().complete() && HaveScale(collected->beliefs);
  }
  const auto chosen = std::make_shared<const Explanation>(std::move(explanation));
  {
    const MutexLock lock(mutex_);
    if (collected_ != collected) return Superseded(neighbourhood().name());
    explanation_ = chosen;
  }
  const AgentOptions& options = neighbourhood().options();
  if (!belief_state_.is_batch() && options.on_change) options.on_change();
  return Distribute(*collected, *chosen, deadline);
}

absl::Status Explainer::Distribute(const Collected& collected, const Explanation& explanation,
                                   absl::Time deadline) const {
  const Model& model = neighbourhood().model();
  const size_t cases = explanation.log_probabilities.size();
  std::vector<Exchange<v1::DistributeExplanationRequest, v1::DistributeExplanationResponse>>
      exchanges;
  for (const int link : neighbourhood().LinksBut(collected.caller)) {
    auto& exchange = exchanges.emplace_back();
    exchange.link = link;
    v1::DistributeExplanationRequest& request = exchange.request;
    *request.mutable_scope() = belief_state_.scope();
    request.set_explanation(collected.id);
    request.set_has_scale(explanation.has_scale && belief_state_.subnet().sends_scale());
    for (const double log : explanation.log_probabilities) {
      request.add_log_probabilities(request.has_scale() || std::isinf(log) ? log : 0);
    }
    const std::vector<VariableId>& shared = neighbourhood().link(link).shared();
    request.mutable_states()->Resize(cases * shared.size(), 0);
    for (size_t i = 0; i < shared.size(); ++i) {
      const std::vector<int> order = StatesByName(model.variables[shared[i]]);
      for (size_t index = 0; index < cases; ++index) {
        // An impossible case has no explanation, and "the first state" would betray the order.
        if (std::isinf(explanation.log_probabilities[index])) continue;
        const int state = explanation.states[index * model.variables.size() + shared[i]];
        request.set_states(index * shared.size() + i, absl::c_find(order, state) - order.begin());
      }
    }
  }
  neighbourhood().CallAll(exchanges, deadline);
  for (const auto& exchange : exchanges) {
    if (!exchange.status.ok()) return Unfinished(neighbourhood().link(exchange.link));
  }
  return absl::OkStatus();
}

std::shared_ptr<const Explainer::Explanation> Explainer::Current() const {
  const BeliefState::InputVersion inputs = belief_state_.input_version();
  const MutexLock lock(mutex_);
  return collected_ != nullptr && collected_->inputs == inputs ? explanation_ : nullptr;
}

}  // namespace sepset
