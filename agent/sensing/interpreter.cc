#include "agent/sensing/interpreter.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <utility>

#include "agent/base/dates.h"
#include "agent/inference/answer_wire.h"
#include "agent/inference/conflict.h"
#include "agent/sensing/describe_field.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

struct Results {
  Answer answer;
  CentralCluster::Choice interpretation;
  CentralCluster::Choice explanation;
};

absl::StatusOr<Results> Evaluate(const Field& field, const Station::Snapshot& snapshot,
                                 std::span<const VariableId> variables, bool explain,
                                 const std::stop_token& stop) {
  const CentralCluster& cluster = field.cluster();
  const Cases& cases = *snapshot.evidence;
  const MemoryBudget::Claim memory = cluster.ReserveVectors(cases.size());
  const size_t entries = cases.size() * cluster.joint_states();
  auto others = std::make_shared<EventsVector>(EventsVector{.logs = Product(snapshot.others)});
  Results results{.answer = cluster.Marginals(cases, others->logs, variables, stop),
                  .interpretation = cluster.Interpret(
                      cases.size(), Product(std::array<Factor, 2>{snapshot.own, others}),
                      field.decided(), stop)};
  if (explain) {
    // An explained batch has the maximised likelihoods after the summed ones.
    Logs& logs = others->logs;
    if (logs.size() > entries) logs.erase(logs.begin(), logs.begin() + entries);
    results.explanation = cluster.Explain(cases, logs, variables, stop);
  }
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  return results;
}

v1::Coverage CoverageOf(const Field& field, const Station::Snapshot& snapshot) {
  v1::Coverage coverage;
  const absl::Time now = field.neighbourhood().options().clock->Steady();
  for (size_t agent = 0; agent < field.agents().size(); ++agent) {
    const Source* const source = snapshot.sources[agent];
    if (source == nullptr) {
      *coverage.add_missing() = field.agents()[agent];
      continue;
    }
    v1::Source& used = *coverage.add_sources();
    *used.mutable_agent() = field.agents()[agent];
    *used.mutable_as_of() = ToTimestamp(source->as_of());
    used.set_holds_back(source->holds_back);
    used.set_age_seconds(absl::ToDoubleSeconds(now - source->made_at()));
  }
  return coverage;
}

bool HasProbabilityZero(const Field& field, const Cases& readings, std::span<const Factor> others) {
  const MemoryBudget::Claim memory = field.cluster().ReserveVectors(1);
  return std::isinf(
      field.cluster().Marginals(readings, Product(others), {}, /*stop=*/{}).log_probabilities[0]);
}

absl::Status DescribeConflict(const Field& field, const Station::Snapshot& snapshot,
                              const std::stop_token& stop) {
  const auto impossible = [&](const Cases& readings, std::span<const int> vectors) {
    std::vector<Factor> others;
    for (const int vector : vectors) others.push_back(snapshot.others[vector]);
    return stop.stop_requested() || HasProbabilityZero(field, readings, others);
  };
  const Conflict conflict = FindConflict(*snapshot.evidence, snapshot.others.size(),
                                         *field.neighbourhood().options().clock, impossible);
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  std::vector<std::string> others;
  for (const int vector : conflict.messages) {
    for (const Source& source : snapshot.others[vector]->dataset) {
      others.push_back(fmt::format("the data of {}", field.agents()[source.agent]));
    }
  }
  return ImpossibleEvidence(field.neighbourhood().model(), conflict.observed, others);
}

}  // namespace

Interpreter::Interpreter(std::shared_ptr<Field> field, const InferenceInputs& inputs)
    : InferenceMode(field->neighbourhood().name(),
                    FailedPrecondition(
                        "{} is compiled for sensor interpretation, and this needs the exact mode",
                        field->neighbourhood().name())),
      field_(std::move(field)),
      vocabulary_(*inputs.vocabulary),
      live_(std::make_shared<Station>(field_, inputs.evidence)),
      batches_(field_->neighbourhood().name()) {
  if (inputs.stored_beliefs != nullptr) live_->Restore(*inputs.stored_beliefs);
  if (inputs.idle) live_->SetIdle();
}

absl::StatusOr<std::shared_ptr<Station>> Interpreter::Find(uint64_t batch) const {
  if (batch == 0) return live_;
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Batch> found, batches_.Find(batch));
  return found->station;
}

absl::Status Interpreter::Query(const CallContext& context, const v1::QueryRequest& request,
                                v1::QueryResponse* response) {
  const Model& model = field_->neighbourhood().model();
  SEPSET_ASSIGN_OR_RETURN(
      std::vector<VariableId> variables,
      vocabulary_.FindAll({request.variables().begin(), request.variables().end()}));
  if (request.variables().empty()) {
    std::erase_if(variables, [&](VariableId id) { return field_->IsUndecided(id); });
  }
  SEPSET_ASSIGN_OR_RETURN(const Station::Snapshot snapshot, live_->TakeSnapshot());
  SEPSET_ASSIGN_OR_RETURN(const Results results,
                          Evaluate(*field_, snapshot, variables, request.explain(), context.stop));
  const double log_evidence = results.answer.log_probabilities[0];
  if (std::isinf(log_evidence)) return DescribeConflict(*field_, snapshot, context.stop);

  WriteMarginals(model, variables, results.answer.marginals, response);
  response->mutable_stale()->Add(snapshot.stale.begin(), snapshot.stale.end());
  v1::Interpretation& interpretation = *response->mutable_interpretation();
  WriteAssignments(model, field_->decided(), results.interpretation.states,
                   interpretation.mutable_events());
  interpretation.set_probability(std::exp(results.interpretation.log_probabilities[0]));
  *interpretation.mutable_coverage() = CoverageOf(*field_, snapshot);
  if (snapshot.exact && !snapshot.own->dataset[0].ignores_evidence) {
    interpretation.mutable_coverage()->set_exact(true);
    if (snapshot.has_scale) response->set_log_evidence(log_evidence);
  }
  if (request.explain()) {
    v1::Explanation& explanation = *response->mutable_explanation();
    WriteAssignments(model, variables, results.explanation.states,
                     explanation.mutable_assignments());
    if (snapshot.has_scale) {
      explanation.set_log_probability(results.explanation.log_probabilities[0]);
    }
  }
  return absl::OkStatus();
}

absl::Status Interpreter::LoadCases(const CallContext& context,
                                    const v1::LoadCasesRequest& request) {
  SEPSET_ASSIGN_OR_RETURN(
      Cases cases, ReadBatch(field_->neighbourhood(), request, field_->cluster().joint_states()));
  auto station = std::make_shared<Station>(field_, FixedEvidence(std::move(cases)), request.batch(),
                                           request.explain(), context.stop);
  batches_.Add(request.batch(),
               std::make_shared<Batch>(Batch{std::move(station),
                                             {request.queried().begin(), request.queried().end()},
                                             request.explain()}));
  return absl::OkStatus();
}

absl::Status Interpreter::TakeAnswers(const CallContext& context,
                                      const v1::TakeAnswersRequest& request,
                                      v1::TakeAnswersResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Batch> taken, batches_.Take(request.batch()));
  const std::stop_token& stop = taken->station->stop();
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(context.stop));
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  SEPSET_ASSIGN_OR_RETURN(const Station::Snapshot snapshot, taken->station->TakeSnapshot());
  if (!snapshot.stale.empty()) {
    return Unavailable("{} took no part in this batch", snapshot.stale.front().agent());
  }
  SEPSET_ASSIGN_OR_RETURN(const Results results,
                          Evaluate(*field_, snapshot, taken->queried, taken->explain, stop));
  const auto& [answer, interpretation, explanation] = results;
  const auto assign = [](auto* field, const auto& values) {
    field->Assign(values.begin(), values.end());
  };
  WriteLogProbabilities(answer.log_probabilities, snapshot.has_scale,
                        response->mutable_log_evidence());
  WriteLogProbabilities(explanation.log_probabilities, snapshot.has_scale,
                        response->mutable_explanation_log_probabilities());
  assign(response->mutable_marginals(), answer.marginals);
  assign(response->mutable_explanation(), explanation.states);
  assign(response->mutable_interpretations(), interpretation.states);
  for (const double log : interpretation.log_probabilities) {
    response->add_interpretation_probabilities(std::exp(log));
  }
  for (const Source* source : snapshot.sources) {
    if (source != nullptr) response->add_rests_on(source->agent);
  }
  response->set_exact(snapshot.exact);
  return absl::OkStatus();
}

void Interpreter::Describe(const v1::DescribeRequest& request,
                           v1::DescribeResponse* response) const {
  DescribeField(*field_, request, response);
}

absl::Status Interpreter::Communicate(const CallContext& context,
                                      const v1::CommunicateRequest& request,
                                      v1::CommunicateResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const auto station, Find(request.batch()));
  return station->Flush(request, response, context.deadline);
}

void Interpreter::RetryIfBehind(const Caller& caller, uint64_t field, uint64_t compilation) {
  const Neighbourhood& neighbourhood = field_->neighbourhood();
  const int link = neighbourhood.LinkTo(caller.name);
  if (link != kNoLink && field != field_->settings().field() && compilation != 0 &&
      compilation < neighbourhood.compilation()) {
    live_->RetryLink(link);
  }
}

absl::Status Interpreter::ComparePriors(const CallContext& context,
                                        const v1::ComparePriorsRequest& request,
                                        v1::ComparePriorsResponse* response) {
  RetryIfBehind(context.caller, request.field(), request.compilation_in_use());
  return field_->Answer(context.caller, request, response);
}

absl::Status Interpreter::ShareVectors(const CallContext& context,
                                       const v1::ShareVectorsRequest& request,
                                       v1::ShareVectorsResponse* response) {
  RetryIfBehind(context.caller, request.field(), request.compilation_in_use());
  const auto answer = [&](int link) -> absl::Status {
    SEPSET_ASSIGN_OR_RETURN(const auto station, Find(request.batch()));
    return station->Answer(link, request, response);
  };
  return field_->Serve(context.caller, request.field(), request, *response, answer);
}

absl::Status Interpreter::Maintain(absl::Time /*deadline*/) { return live_->Maintain(); }

absl::Time Interpreter::Send(std::string_view neighbour, absl::Time deadline) {
  const int link = field_->neighbourhood().LinkTo(neighbour);
  return link == kNoLink ? absl::InfiniteFuture() : live_->Send(link, deadline);
}

void Interpreter::AddStatus(v1::GetStatusResponse* status) const {
  for (v1::Stale& stale : live_->Stale()) *status->add_stale() = std::move(stale);
  const bool ready = absl::c_all_of(status->stale(), [](const auto& s) { return s.has_since(); });
  status->set_phase(ready ? v1::PHASE_READY : v1::PHASE_COMPILED);
  if (const std::optional<absl::Time> time = live_->communicated_at()) {
    *status->mutable_communicated_at() = DateOf(*field_->neighbourhood().options().clock, *time);
  }
  status->set_impossible_evidence(IsImpossible());
}

bool Interpreter::IsImpossible() const {
  const MutexLock lock(tested_mutex_);
  const Station::Snapshot snapshot = *live_->TakeSnapshot();  // Only a batch can be stopped.
  std::vector<DataVersion> versions;
  versions.reserve(snapshot.sources.size());
  for (const Source* source : snapshot.sources) {
    versions.push_back(source == nullptr ? DataVersion() : source->version);
  }
  if (versions != tested_versions_) {
    const auto silent = [](const Factor& factor) { return factor->logs.empty(); };
    tested_impossible_ = !(silent(snapshot.own) && absl::c_all_of(snapshot.others, silent)) &&
                         HasProbabilityZero(*field_, *snapshot.evidence, snapshot.others);
    tested_versions_ = std::move(versions);
  }
  return tested_impossible_;
}

}  // namespace sepset
