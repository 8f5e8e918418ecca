#include "agent/sensing/vector_wire.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sepset {
namespace {

using Places = google::protobuf::RepeatedField<uint32_t>;

// Far beyond what real readings give, and small enough for a million to be added.
constexpr double kLargestLog = 1e11;
// Thirty thousand years, which keeps the arithmetic in range.
constexpr uint64_t kLargestAge = 1e15;

absl::Status Refusal(const Field& field, int link) {
  return InvalidArgument(
      "{} refuses the vectors from {}: a wrong size, a number out of range, or data that is named "
      "twice or does not belong on the link",
      field.neighbourhood().name(), field.neighbourhood().link(link).neighbour());
}

absl::StatusOr<Dataset> ReadDataset(const Field& field, int link, absl::Time now,
                                    const v1::Dataset& message) {
  const int size = message.agents_size();
  if (message.epochs_size() != size || message.revisions_size() != size ||
      message.times_size() != size || message.holds_back_size() != size ||
      message.has_scale_size() != size || message.ignores_evidence_size() != size ||
      message.age_milliseconds_size() != size) {
    return Refusal(field, link);
  }
  const AgentSet& takes = field.filters()[link].takes;
  Dataset dataset;
  dataset.reserve(size);
  const int64_t now_milliseconds = absl::ToUnixMillis(now);
  for (int i = 0; i < size; ++i) {
    const uint32_t agent = message.agents(i);
    if (agent >= takes.size() || !takes[agent] || (i > 0 && agent <= message.agents(i - 1)) ||
        message.times(i) < 0) {
      return Refusal(field, link);
    }
    const int64_t age = std::min<uint64_t>(message.age_milliseconds(i), kLargestAge);
    dataset.push_back({.agent = static_cast<int>(agent),
                       .holds_back = message.holds_back(i),
                       .has_scale = message.has_scale(i),
                       .ignores_evidence = message.ignores_evidence(i),
                       .version = {message.epochs(i), message.revisions(i)},
                       .unix_nanos = message.times(i),
                       .steady_milliseconds = now_milliseconds - age});
  }
  return dataset;
}

void WriteDataset(const Dataset& dataset, absl::Time now, v1::Dataset* message) {
  const auto write = [&](auto* list, auto item_of) {
    list->Reserve(dataset.size());
    for (const Source& source : dataset) list->AddAlreadyReserved(item_of(source));
  };
  write(message->mutable_agents(), [](const Source& source) { return source.agent; });
  write(message->mutable_epochs(), [](const Source& source) { return source.version.epoch; });
  write(message->mutable_revisions(), [](const Source& source) { return source.version.revision; });
  write(message->mutable_times(), [](const Source& source) { return source.unix_nanos; });
  write(message->mutable_holds_back(), [](const Source& source) { return source.holds_back; });
  write(message->mutable_has_scale(), [](const Source& source) { return source.has_scale; });
  write(message->mutable_ignores_evidence(),
        [](const Source& source) { return source.ignores_evidence; });
  write(message->mutable_age_milliseconds(), [now = absl::ToUnixMillis(now)](const Source& source) {
    return std::max<int64_t>(now - source.steady_milliseconds, 0);
  });
}

absl::StatusOr<AgentSet> ReadAgents(const Field& field, int link, const Places& places) {
  AgentSet agents(field.agents().size());
  for (const uint32_t agent : places) {
    if (agent >= agents.size()) return Refusal(field, link);
    agents[agent] = true;
  }
  return agents;
}

void WriteAgents(const AgentSet& agents, Places* places) {
  for (size_t agent = 0; agent < agents.size(); ++agent) {
    if (agents[agent]) places->Add(agent);
  }
}

}  // namespace

v1::EventsVector WriteVector(const VectorMessage::Vector& vector, absl::Time now) {
  v1::EventsVector message;
  WriteDataset(vector.dataset, now, message.mutable_dataset());
  const Logs logs = Product(vector.factors);
  message.mutable_log_likelihoods()->Assign(logs.begin(), logs.end());
  message.set_repeat(vector.factors.empty());
  return message;
}

void WriteVectorMessage(const Field& field, const VectorMessage& message, absl::Time now,
                        v1::ShareVectorsRequest* request) {
  request->set_field(field.settings().field());
  request->set_epoch(message.stamp.epoch);
  request->set_sequence(message.stamp.revision);
  request->set_compilation_in_use(field.neighbourhood().compilation());
  for (const VectorMessage::Vector& vector : message.vectors) {
    *request->add_vectors() = WriteVector(vector, now);
  }
  if (!message.offered.empty()) WriteDataset(message.offered, now, request->mutable_offered());
  WriteAgents(message.without, request->mutable_without());
  WriteAgents(message.apart, request->mutable_apart());
  for (const auto& [agent, epoch] : message.known_epochs) {
    v1::KnownEpoch& known = *request->add_known_epochs();
    known.set_agent(agent);
    known.set_epoch(epoch);
  }
  for (const auto& [agent, hops] : message.stale) {
    v1::StaleSource& stale = *request->add_stale();
    stale.set_agent(agent);
    stale.set_hops(hops);
  }
}

absl::StatusOr<VectorMessage::Vector> ReadVector(const Field& field, int link, size_t entries,
                                                 absl::Time now, const v1::EventsVector& message) {
  VectorMessage::Vector vector;
  SEPSET_ASSIGN_OR_RETURN(vector.dataset, ReadDataset(field, link, now, message.dataset()));
  Logs logs(message.log_likelihoods().begin(), message.log_likelihoods().end());
  const auto in_range = [](double log) {
    return std::abs(log) <= kLargestLog || (std::isinf(log) && log < 0);
  };
  if (vector.dataset.empty() || (!logs.empty() && logs.size() != entries) ||
      !std::ranges::all_of(logs, in_range)) {
    return Refusal(field, link);
  }
  if (!message.repeat()) {
    vector.factors = {
        std::make_shared<const EventsVector>(EventsVector{vector.dataset, std::move(logs)})};
  }
  return vector;
}

absl::StatusOr<VectorMessage> ReadVectorMessage(const Field& field, int link, size_t entries,
                                                absl::Time now,
                                                const v1::ShareVectorsRequest& request) {
  VectorMessage message{.stamp = {request.epoch(), request.sequence()}};
  AgentSet named(field.agents().size());
  for (const v1::EventsVector& vector : request.vectors()) {
    SEPSET_ASSIGN_OR_RETURN(message.vectors.emplace_back(),
                            ReadVector(field, link, entries, now, vector));
    for (const Source& source : message.vectors.back().dataset) {
      if (named[source.agent]) return Refusal(field, link);
      named[source.agent] = true;
    }
  }
  SEPSET_ASSIGN_OR_RETURN(message.offered, ReadDataset(field, link, now, request.offered()));
  SEPSET_ASSIGN_OR_RETURN(message.without, ReadAgents(field, link, request.without()));
  SEPSET_ASSIGN_OR_RETURN(message.apart, ReadAgents(field, link, request.apart()));
  for (const v1::KnownEpoch& known : request.known_epochs()) {
    const AgentSet& passes = field.filters()[link].passes;
    if (known.agent() != field.self() &&
        (known.agent() >= passes.size() || !passes[known.agent()])) {
      return Refusal(field, link);
    }
    message.known_epochs.emplace_back(known.agent(), known.epoch());
  }
  for (const v1::StaleSource& stale : request.stale()) {
    const AgentSet& takes = field.filters()[link].takes;
    if (stale.agent() >= takes.size() || !takes[stale.agent()] || stale.hops() >= takes.size() ||
        (!message.stale.empty() && stale.agent() <= message.stale.back().agent)) {
      return Refusal(field, link);
    }
    message.stale.push_back({static_cast<int>(stale.agent()), static_cast<int>(stale.hops())});
  }
  return message;
}

void CompleteStoredDataset(absl::Time stored_on, v1::Dataset* dataset) {
  if (!dataset->age_milliseconds().empty()) return;
  for (const int64_t time : dataset->times()) {
    dataset->add_has_scale(false);
    dataset->add_ignores_evidence(false);
    dataset->add_age_milliseconds(
        std::max<int64_t>(absl::ToInt64Milliseconds(stored_on - absl::FromUnixNanos(time)), 0));
  }
}

}  // namespace sepset
