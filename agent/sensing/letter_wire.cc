#include "agent/sensing/letter_wire.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "agent/inference/wire.h"

namespace sepset {
namespace {

using google::protobuf::RepeatedPtrField;

// Far beyond what real readings give, and small enough for a million to be added.
constexpr double kLargestLog = 1e11;

absl::Status Refusal(const Field& field, int link) {
  return InvalidArgument(
      "{} refuses the vectors from {}: a wrong size, a number out of range, or data that is named "
      "twice or does not belong on the link",
      field.neighbourhood().name(), field.neighbourhood().link(link).neighbour());
}

absl::StatusOr<Dataset> ReadDataset(const Field& field, int link,
                                    const RepeatedPtrField<v1::Source>& sources) {
  Dataset dataset;
  dataset.reserve(sources.size());
  for (const v1::Source& source : sources) {
    const int agent = field.FindAgent(source.agent());
    const absl::Time as_of = FromTimestamp(source.as_of());
    if (agent <= (dataset.empty() ? -1 : dataset.back().agent) ||
        !field.filters()[link].takes[agent] || as_of < absl::UnixEpoch() ||
        absl::ToUnixSeconds(as_of) > google::protobuf::util::TimeUtil::kTimestampMaxSeconds) {
      return Refusal(field, link);
    }
    dataset.push_back({agent, {source.epoch(), source.revision()}, as_of, source.holds_back()});
  }
  return dataset;
}

absl::StatusOr<AgentSet> ReadAgents(const Field& field, int link,
                                    const RepeatedPtrField<std::string>& names) {
  AgentSet agents(field.agents().size());
  for (const std::string& name : names) {
    const int agent = field.FindAgent(name);
    if (agent < 0) return Refusal(field, link);
    agents[agent] = true;
  }
  return agents;
}

}  // namespace

v1::Source WriteSource(const Field& field, const Source& source) {
  v1::Source message;
  message.set_agent(field.agents()[source.agent]);
  message.set_epoch(source.version.epoch);
  message.set_revision(source.version.revision);
  *message.mutable_as_of() = ToTimestamp(source.as_of);
  message.set_holds_back(source.holds_back);
  return message;
}

v1::EventsVector WriteVector(const Field& field, const Letter::Vector& vector) {
  v1::EventsVector message;
  for (const Source& source : vector.dataset) *message.add_dataset() = WriteSource(field, source);
  const Logs logs = Product(vector.factors);
  message.mutable_log_likelihoods()->Assign(logs.begin(), logs.end());
  message.set_repeat(vector.factors.empty());
  return message;
}

void WriteLetter(const Field& field, const Letter& letter, v1::ShareVectorsRequest* message) {
  message->set_field(field.settings().field());
  message->set_epoch(letter.stamp.epoch);
  message->set_sequence(letter.stamp.revision);
  for (const Letter::Vector& vector : letter.vectors) {
    *message->add_vectors() = WriteVector(field, vector);
  }
  for (const Source& source : letter.offered) *message->add_offered() = WriteSource(field, source);
  for (size_t agent = 0; agent < field.agents().size(); ++agent) {
    if (letter.without[agent]) message->add_without(field.agents()[agent]);
    if (letter.apart[agent]) message->add_apart(field.agents()[agent]);
  }
}

absl::StatusOr<Letter::Vector> ReadVector(const Field& field, int link, size_t entries,
                                          const v1::EventsVector& message) {
  Letter::Vector vector;
  SEPSET_ASSIGN_OR_RETURN(vector.dataset, ReadDataset(field, link, message.dataset()));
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

absl::StatusOr<Letter> ReadLetter(const Field& field, int link, size_t entries,
                                  const v1::ShareVectorsRequest& message) {
  Letter letter{.stamp = {message.epoch(), message.sequence()}};
  AgentSet named(field.agents().size());
  for (const v1::EventsVector& vector : message.vectors()) {
    SEPSET_ASSIGN_OR_RETURN(letter.vectors.emplace_back(),
                            ReadVector(field, link, entries, vector));
    for (const Source& source : letter.vectors.back().dataset) {
      if (named[source.agent]) return Refusal(field, link);
      named[source.agent] = true;
    }
  }
  SEPSET_ASSIGN_OR_RETURN(letter.offered, ReadDataset(field, link, message.offered()));
  SEPSET_ASSIGN_OR_RETURN(letter.without, ReadAgents(field, link, message.without()));
  SEPSET_ASSIGN_OR_RETURN(letter.apart, ReadAgents(field, link, message.apart()));
  return letter;
}

}  // namespace sepset
