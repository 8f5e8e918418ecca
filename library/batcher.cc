#include "library/batcher.h"

#include <absl/algorithm/container.h>
#include <absl/cleanup/cleanup.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <limits>
#include <utility>

#include "coordinator/fleet/communicate.h"

namespace sepset {
namespace {

constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();

bool IsDecidedEvent(const Catalogue::Copy& copy) { return copy.event && !copy.undecided; }

void AddFinding(const Catalogue& catalogue, Finding finding,
                std::vector<v1::LoadCasesRequest>& requests) {
  const auto add = [&](const Catalogue::Copy& copy, int state) {
    requests[copy.agent_index].add_variables(copy.local_id);
    requests[copy.agent_index].add_states(state);
  };
  const Catalogue::Copy& home = catalogue.home(finding.variable);
  if (!home.event) return add(home, finding.state);
  // An event that is observed is known to every agent, whichever data reaches it. A finding, unlike
  // a likelihood, may be counted any number of times.
  for (const Catalogue::Copy* copy : catalogue.copies(finding.variable)) {
    if (const int state = SameState(*copy, home, finding.state); state >= 0) add(*copy, state);
  }
}

// Filling a large table otherwise takes a page fault for every 4 KiB. It is only advice.
void AskForHugePages(void* memory, size_t bytes) {
  constexpr size_t kHugePage = 2 << 20;
  if (bytes < 8 * kHugePage || std::align(kHugePage, kHugePage, memory, bytes) == nullptr) return;
  madvise(memory, bytes - bytes % kHugePage, MADV_HUGEPAGE);
}

// Copies whole rows of `width` numbers each.
template <typename Numbers, typename Number>
void CopyRows(const Numbers& from, size_t width, size_t first, size_t count, Number* to,
              size_t row) {
  std::copy_n(from.data() + first * width, count * width, to + row * width);
}

void MarkImpossible(size_t row, Results::Data& data) {
  const size_t states = data.reported->states();
  const size_t variables = data.reported->variables.size();
  data.log_evidence[row] = kLogOfZero;
  std::fill_n(data.marginals.get() + row * states, states, kUnknown);
  if (!data.mpe_log_probability.empty()) {
    data.mpe_log_probability[row] = kLogOfZero;
    std::fill_n(data.mpe.begin() + row * variables, variables, -1);
  }
  for (Interpretation& each : data.interpretations) {
    each.probabilities[row] = kUnknown;
    std::fill_n(each.states.begin() + row * each.events.size(), each.events.size(), -1);
  }
}

}  // namespace

Batcher::Batcher(const System::Impl& system, const Catalogue::Copies& reported,
                 ResolvedEvidence evidence, bool mpe, std::stop_token stop)
    : system_(system),
      reported_(std::make_shared<const ReportedVariables>(system.shared_catalogue(), reported)),
      evidence_(std::move(evidence)),
      mpe_(mpe),
      stop_(std::move(stop)),
      parts_(system.fleet().size()) {
  for (size_t i = 0; i < reported.size(); ++i) {
    Part& part = parts_[reported[i]->agent_index];
    Extend(part.marginals, {part.states, reported_->starts[i], reported[i]->states.size()});
    if (mpe) Extend(part.explanation, {part.queried.size(), i, 1});
    part.queried.push_back(reported[i]->local_id);
    part.states += reported[i]->states.size();
  }
}

void Batcher::Extend(std::vector<Range>& ranges, Range next) {
  if (!ranges.empty() && ranges.back().to + ranges.back().size == next.to) {
    ranges.back().size += next.size;
  } else {
    ranges.push_back(next);
  }
}

std::shared_ptr<Results::Data> Batcher::NewResults(size_t cases) const {
  auto data = std::make_shared<Results::Data>();
  data->reported = reported_;
  data->cases = cases;
  data->marginals = std::make_unique_for_overwrite<double[]>(cases * reported_->states());
  AskForHugePages(data->marginals.get(), cases * reported_->states() * sizeof(double));
  data->log_evidence.resize(cases);
  if (mpe_) {
    data->mpe.resize(cases * reported_->variables.size());
    data->mpe_log_probability.resize(cases);
  }
  for (int agent = 0; agent < parts_.size() && system_.fleet().system().sensing; ++agent) {
    Interpretation& interpretation = data->interpretations.emplace_back();
    interpretation.agent = system_.fleet().name(agent);
    for (const Catalogue::Copy& copy : system_.catalogue().at_agent(agent)) {
      if (IsDecidedEvent(copy)) interpretation.events.push_back(&copy);
    }
    interpretation.states.resize(cases * interpretation.events.size());
    interpretation.probabilities.resize(cases);
  }
  return data;
}

std::vector<v1::LoadCasesRequest> Batcher::Requests(const Cases& cases, uint64_t batch) const {
  std::vector<v1::LoadCasesRequest> requests(parts_.size());
  for (size_t agent = 0; agent < parts_.size(); ++agent) {
    requests[agent].set_batch(batch);
    requests[agent].set_explain(mpe_);
    requests[agent].mutable_queried()->Add(parts_[agent].queried.begin(),
                                           parts_[agent].queried.end());
  }
  for (const auto& [copy, weights] : evidence_.likelihoods) {
    v1::LoadCasesRequest::Likelihood& likelihood = *requests[copy->agent_index].add_likelihoods();
    likelihood.set_variable(copy->local_id);
    likelihood.mutable_weights()->Add(weights.begin(), weights.end());
  }
  const Catalogue& catalogue = system_.catalogue();
  for (int index = 0; index < cases.size(); ++index) {
    for (const Finding finding : cases.findings_of(index)) AddFinding(catalogue, finding, requests);
    for (const Finding finding : evidence_.findings) AddFinding(catalogue, finding, requests);
    for (v1::LoadCasesRequest& request : requests) request.add_ends(request.variables_size());
  }
  return requests;
}

absl::StatusOr<Batcher::Responses> Batcher::Exchange(const Cases& cases) const {
  const Fleet& fleet = system_.fleet();
  StoppableTransport owner(*fleet.owner(), stop_);
  v1::TakeAnswersRequest take;
  take.set_batch(system_.BeginBatch());
  const absl::Cleanup end = [this] { system_.EndBatch(); };
  absl::Status status =
      fleet.CallEach<v1::LoadCasesResponse>(owner, ByAgent(Requests(cases, take.batch()))).status();
  // A lone agent has nobody to hear from, but finds its explanation in a communication too.
  if (status.ok() && (fleet.size() > 1 || mpe_ || fleet.system().sensing)) {
    status = CommunicateBatch(fleet, system_.tree(), take.batch(), mpe_, stop_);
  }
  // Taking the answers makes the agents forget the batch, so it is done after a stop as well.
  if (!status.ok() && !stop_.stop_requested()) return status;
  auto responses = fleet.CallEach<v1::TakeAnswersResponse>(owner, Same(take));
  if (stop_.stop_requested()) return StoppedError();
  return responses;
}

// A daemon may have been started again with another model.
absl::Status Batcher::CheckShape(const Responses& responses, size_t cases) const {
  const size_t explained = mpe_ ? cases : 0;
  const size_t interpreted = system_.fleet().system().sensing ? cases : 0;
  for (size_t agent = 0; agent < parts_.size(); ++agent) {
    const Part& part = parts_[agent];
    const v1::TakeAnswersResponse& response = responses[agent];
    const size_t events =
        interpreted == 0
            ? 0
            : std::ranges::count_if(system_.catalogue().at_agent(agent), IsDecidedEvent);
    if (response.log_evidence_size() != cases || response.marginals_size() != cases * part.states ||
        response.explanation_log_probabilities_size() != explained ||
        response.explanation_size() != explained * part.queried.size() ||
        response.interpretation_probabilities_size() != interpreted ||
        response.interpretations_size() != interpreted * events) {
      return Internal("the answers of {} do not fit the question", system_.fleet().name(agent));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Batcher::Responses> Batcher::AskAgents(const Cases& cases) const {
  if (stop_.stop_requested()) return StoppedError();
  absl::StatusOr<Responses> responses = system_.WithinThreadLimit([&] { return Exchange(cases); });
  if (responses.ok()) SEPSET_RETURN_IF_ERROR(CheckShape(*responses, cases.size()));
  return responses;
}

void Batcher::CopyInterpretations(const Responses& responses, Rows rows,
                                  Results::Data& data) const {
  const auto [first, count, to] = rows;
  const std::vector<std::string>& agents = system_.agents_by_name();
  for (size_t agent = 0; agent < responses.size(); ++agent) {
    const v1::TakeAnswersResponse& response = responses[agent];
    Interpretation& each = data.interpretations[agent];
    CopyRows(response.interpretations(), each.events.size(), first, count, each.states.data(), to);
    CopyRows(response.interpretation_probabilities(), 1, first, count, each.probabilities.data(),
             to);
    if (response.exact()) continue;

    std::fill_n(data.log_evidence.begin() + to, count, kUnknown);
    if (mpe_) std::fill_n(data.mpe_log_probability.begin() + to, count, kUnknown);
    const MutexLock lock(coverage_mutex_);
    if (!std::exchange(each.exact, false)) continue;
    for (size_t place = 0; place < agents.size(); ++place) {
      if (!absl::c_binary_search(response.rests_on(), place)) each.missing.push_back(agents[place]);
    }
  }
}

void Batcher::Copy(const Responses& responses, Rows rows, Results::Data& data) const {
  const auto scatter = [rows](const std::vector<Range>& ranges, const auto& from, size_t from_width,
                              auto* to, size_t to_width) {
    if (ranges.empty()) return;
    if (from_width == to_width)
      return CopyRows(from, to_width, rows.first, rows.count, to, rows.to);
    for (size_t row = 0; row < rows.count; ++row) {
      for (const Range& range : ranges) {
        std::copy_n(from.data() + (rows.first + row) * from_width + range.from, range.size,
                    to + (rows.to + row) * to_width + range.to);
      }
    }
  };
  for (size_t agent = 0; agent < parts_.size(); ++agent) {
    const Part& part = parts_[agent];
    scatter(part.marginals, responses[agent].marginals(), part.states, data.marginals.get(),
            reported_->states());
    scatter(part.explanation, responses[agent].explanation(), part.queried.size(), data.mpe.data(),
            reported_->variables.size());
  }
  CopyRows(responses[0].log_evidence(), 1, rows.first, rows.count, data.log_evidence.data(),
           rows.to);
  if (mpe_) {
    CopyRows(responses[0].explanation_log_probabilities(), 1, rows.first, rows.count,
             data.mpe_log_probability.data(), rows.to);
  }
  if (!data.interpretations.empty()) CopyInterpretations(responses, rows, data);

  // In a sensor field, not every agent need see that a case is impossible.
  const auto witnesses =
      std::span(responses).first(data.interpretations.empty() ? 1 : responses.size());
  for (size_t row = 0; row < rows.count; ++row) {
    const auto rules_out = [&](const auto& each) {
      return std::isinf(each.log_evidence(rows.first + row));
    };
    if (std::ranges::any_of(witnesses, rules_out)) MarkImpossible(rows.to + row, data);
  }
}

Results Batcher::ResultsOf(const Responses& responses, size_t first, size_t end) const {
  std::shared_ptr<Results::Data> data = NewResults(end - first);
  Copy(responses, {.first = first, .count = end - first}, *data);
  return Results(std::move(data));
}

absl::StatusOr<Results> Batcher::Answer(const Cases& cases) const {
  SEPSET_ASSIGN_OR_RETURN(const Responses responses, AskAgents(cases));
  return ResultsOf(responses, 0, cases.size());
}

absl::StatusOr<Results> Batcher::AnswerAll(size_t cases, const MakeCases& make) const {
  SEPSET_RETURN_IF_ERROR(CheckFitsInMemory(cases, sizeof(double) * (reported_->states() + 1)));
  std::shared_ptr<Results::Data> data = NewResults(cases);
  const BatchSizing sizing = system_.SizingFor(cases);
  const size_t size = sizing.batch_cases;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t first = 0; (first = next.fetch_add(size)) < cases;) {
      const size_t end = std::min(cases, first + size);
      const absl::StatusOr<Responses> responses = AskAgents(make(first, end));
      if (!responses.ok()) {
        next = cases;
        return responses.status();
      }
      Copy(*responses, {.count = end - first, .to = first}, *data);
    }
    return absl::OkStatus();
  };
  // Plain threads, since a pool's workers would be lost to other calls while they wait for daemons.
  std::vector<std::future<absl::Status>> others;
  for (size_t way = 1; way < sizing.ways && way * size < cases; ++way) {
    others.push_back(std::async(std::launch::async, work));
  }
  absl::Status status = work();
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  SEPSET_RETURN_IF_ERROR(status);
  return Results(std::move(data));
}

}  // namespace sepset
