#include "agent/sensing/interpreter.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <utility>

#include "agent/base/dates.h"
#include "agent/inference/answer_wire.h"
#include "agent/inference/conflict.h"
#include "common/rpc/timestamp.h"

namespace sepset {
namespace {

struct Verdict {
  Answer answer;
  CentralCluster::Choice interpretation;
  CentralCluster::Choice explanation;
};

Verdict Reach(const Field& field, const Station::Knowledge& knowledge,
              std::span<const VariableId> variables, bool explain) {
  const CentralCluster& cluster = field.cluster();
  const Cases& cases = *knowledge.evidence;
  const MemoryBudget::Claim memory = cluster.ReserveVectors(cases.size());
  const size_t entries = cases.size() * cluster.joint_states();
  auto others = std::make_shared<EventsVector>(EventsVector{.logs = Product(knowledge.others)});
  Verdict verdict{
      .answer = cluster.Marginals(cases, others->logs, variables),
      .interpretation = cluster.Interpret(
          cases.size(), Product(std::array<Factor, 2>{knowledge.own, others}), field.decided())};
  if (!explain) return verdict;
  // An explained batch has the maximised likelihoods after the summed ones.
  Logs& logs = others->logs;
  if (logs.size() > entries) logs.erase(logs.begin(), logs.begin() + entries);
  verdict.explanation = cluster.Explain(cases, logs, variables);
  return verdict;
}

v1::Coverage CoverageOf(const Field& field, const Station::Knowledge& knowledge) {
  v1::Coverage coverage;
  const absl::Time now = field.neighbourhood().options().clock->Steady();
  for (size_t agent = 0; agent < field.agents().size(); ++agent) {
    const Source* const source = knowledge.sources[agent];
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

bool IsImpossible(const Field& field, const Cases& readings, std::span<const Factor> others) {
  const MemoryBudget::Claim memory = field.cluster().ReserveVectors(1);
  return std::isinf(field.cluster().Marginals(readings, Product(others), {}).log_probabilities[0]);
}

absl::Status DescribeConflict(const Field& field, const Station::Knowledge& knowledge) {
  const auto impossible = [&](const Cases& readings, std::span<const int> vectors) {
    std::vector<Factor> others;
    for (const int vector : vectors) others.push_back(knowledge.others[vector]);
    return IsImpossible(field, readings, others);
  };
  const Conflict conflict = FindConflict(*knowledge.evidence, knowledge.others.size(),
                                         *field.neighbourhood().options().clock, impossible);
  std::vector<std::string> others;
  for (const int vector : conflict.messages) {
    for (const Source& source : knowledge.others[vector]->dataset) {
      others.push_back(fmt::format("the data of {}", field.agents()[source.agent]));
    }
  }
  return ImpossibleEvidence(field.neighbourhood().model(), conflict.observed, others);
}

}  // namespace

Interpreter::Interpreter(std::shared_ptr<Field> field, EvidenceSource evidence)
    : field_(std::move(field)),
      live_(std::make_shared<Station>(field_, std::move(evidence))),
      batches_(field_->neighbourhood().name()) {}

absl::StatusOr<std::shared_ptr<Station>> Interpreter::Find(uint64_t batch) const {
  if (batch == 0) return live_;
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Batch> found, batches_.Find(batch));
  return found->station;
}

absl::Status Interpreter::Query(const std::vector<VariableId>& variables, bool explain,
                                v1::QueryResponse* response) const {
  const Model& model = field_->neighbourhood().model();
  const Station::Knowledge knowledge = live_->Know();
  const Verdict verdict = Reach(*field_, knowledge, variables, explain);
  const double log_evidence = verdict.answer.log_probabilities[0];
  if (std::isinf(log_evidence)) return DescribeConflict(*field_, knowledge);

  WriteMarginals(model, variables, verdict.answer.marginals, response);
  response->mutable_stale()->Add(knowledge.stale.begin(), knowledge.stale.end());
  v1::Interpretation& interpretation = *response->mutable_interpretation();
  WriteAssignments(model, field_->decided(), verdict.interpretation.states,
                   interpretation.mutable_events());
  interpretation.set_probability(std::exp(verdict.interpretation.log_probabilities[0]));
  *interpretation.mutable_coverage() = CoverageOf(*field_, knowledge);
  if (knowledge.exact && response->ignored_evidence().empty()) {
    interpretation.mutable_coverage()->set_exact(true);
    if (knowledge.has_scale) response->set_log_evidence(log_evidence);
  }
  if (explain) {
    v1::Explanation& explanation = *response->mutable_explanation();
    WriteAssignments(model, variables, verdict.explanation.states,
                     explanation.mutable_assignments());
    if (knowledge.has_scale) {
      explanation.set_log_probability(verdict.explanation.log_probabilities[0]);
    }
  }
  return absl::OkStatus();
}

absl::Status Interpreter::LoadCases(const v1::LoadCasesRequest& request) {
  SEPSET_ASSIGN_OR_RETURN(
      Cases cases, ReadBatch(field_->neighbourhood(), request, field_->cluster().joint_states()));
  auto station = std::make_shared<Station>(field_, FixedEvidence(std::move(cases)), request.batch(),
                                           request.explain());
  batches_.Add(request.batch(),
               std::make_shared<Batch>(Batch{std::move(station),
                                             {request.queried().begin(), request.queried().end()},
                                             request.explain()}));
  return absl::OkStatus();
}

absl::Status Interpreter::TakeAnswers(uint64_t batch, v1::TakeAnswersResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const std::shared_ptr<Batch> taken, batches_.Take(batch));
  const Station::Knowledge knowledge = taken->station->Know();
  if (!knowledge.stale.empty()) {
    return Unavailable("{} took no part in this batch", knowledge.stale.front().agent());
  }
  const auto [answer, interpretation, explanation] =
      Reach(*field_, knowledge, taken->queried, taken->explain);
  const auto assign = [](auto* field, const auto& values) {
    field->Assign(values.begin(), values.end());
  };
  WriteLogProbabilities(answer.log_probabilities, knowledge.has_scale,
                        response->mutable_log_evidence());
  WriteLogProbabilities(explanation.log_probabilities, knowledge.has_scale,
                        response->mutable_explanation_log_probabilities());
  assign(response->mutable_marginals(), answer.marginals);
  assign(response->mutable_explanation(), explanation.states);
  assign(response->mutable_interpretations(), interpretation.states);
  for (const double log : interpretation.log_probabilities) {
    response->add_interpretation_probabilities(std::exp(log));
  }
  for (const Source* source : knowledge.sources) {
    if (source != nullptr) response->add_rests_on(source->agent);
  }
  response->set_exact(knowledge.exact);
  return absl::OkStatus();
}

void Interpreter::Report(v1::GetStatusResponse* status) const {
  for (v1::Stale& stale : live_->Stale()) *status->add_stale() = std::move(stale);
  const bool ready = absl::c_all_of(status->stale(), [](const auto& s) { return s.has_since(); });
  status->set_phase(ready ? v1::PHASE_READY : v1::PHASE_COMPILED);
  if (const std::optional<absl::Time> time = live_->communicated_at()) {
    *status->mutable_communicated_at() = DateOf(*field_->neighbourhood().options().clock, *time);
  }
  status->set_impossible_evidence(Impossible());
}

bool Interpreter::Impossible() const {
  const std::lock_guard lock(tested_mutex_);
  const Station::Knowledge knowledge = live_->Know();
  std::vector<DataVersion> versions;
  versions.reserve(knowledge.sources.size());
  for (const Source* source : knowledge.sources) {
    versions.push_back(source == nullptr ? DataVersion() : source->version);
  }
  if (versions != tested_versions_) {
    const auto silent = [](const Factor& factor) { return factor->logs.empty(); };
    tested_impossible_ = !(silent(knowledge.own) && absl::c_all_of(knowledge.others, silent)) &&
                         IsImpossible(*field_, *knowledge.evidence, knowledge.others);
    tested_versions_ = std::move(versions);
  }
  return tested_impossible_;
}

}  // namespace sepset
