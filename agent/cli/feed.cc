#include "agent/cli/feed.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <future>

#include "common/base/file_descriptor.h"
#include "common/model/reading_parser.h"

namespace sepset {
namespace {

constexpr size_t kChunkBytes = 1 << 16;
// While there is no input, the feed checks this often whether the agent has ended the call.
constexpr int kPollMilliseconds = 500;

v1::Observation ToObservation(const Vocabulary& vocabulary, const Retraction& retraction) {
  v1::Observation observation;
  observation.set_variable(vocabulary.entries()[retraction.variable].name);
  return observation;
}

// Returns at the end of the input, at a bad line, or once the call has ended.
absl::Status SendLines(ClientStream& stream, const Vocabulary& vocabulary,
                       const std::future<void>& call_ended) {
  ReadingParser parser("standard input", vocabulary);
  std::array<char, kChunkBytes> chunk;
  while (call_ended.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, chunk.data(), chunk.size()));
    if (size < 0) return FailedPrecondition("cannot read standard input: {}", SystemError());
    std::vector<Reading> readings;
    absl::Status status = parser.Add({chunk.data(), static_cast<size_t>(size)}, readings);
    v1::FeedRequest request;
    for (const Reading& reading : readings) {
      *request.add_readings() =
          std::visit([&](const auto& each) { return ToObservation(vocabulary, each); }, reading);
    }
    if (!stream.Write(request) || !status.ok() || size == 0) return status;
  }
  return absl::OkStatus();
}

}  // namespace

v1::Observation ToObservation(const Vocabulary& vocabulary, const Finding& finding) {
  const Vocabulary::Entry& entry = vocabulary.entries()[finding.variable];
  v1::Observation observation;
  observation.set_variable(entry.name);
  observation.set_state(entry.states[finding.state]);
  return observation;
}

v1::Observation ToObservation(const Vocabulary& vocabulary, const Likelihood& likelihood) {
  const Vocabulary::Entry& entry = vocabulary.entries()[likelihood.variable];
  v1::Observation observation;
  observation.set_variable(entry.name);
  v1::Observation::Weights* weights = observation.mutable_likelihood();
  weights->mutable_states()->Add(entry.states.begin(), entry.states.end());
  weights->mutable_weights()->Add(likelihood.weights.begin(), likelihood.weights.end());
  return observation;
}

absl::Status FeedStandardInput(const OwnerClient& client, const Vocabulary& vocabulary) {
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<ClientStream> stream,
                          client.OpenStream(v1::FeedRequest()));
  uint64_t stored = 0;
  const std::future<void> call_ended = std::async(std::launch::async, [&] {
    for (v1::FeedResponse progress; progress.failure().empty() && stream->Read(&progress);) {
      stored = progress.stored();
    }
  });
  const absl::Status sent = SendLines(*stream, vocabulary, call_ended);
  stream->CloseWrites();
  call_ended.wait();
  for (v1::FeedResponse rest; stream->Read(&rest);) continue;
  absl::Status status = stream->Finish();
  status.Update(sent);
  if (status.ok()) return status;
  return {status.code(),
          fmt::format("{}\nreadings stored before that: {}", MessageOf(status), stored)};
}

}  // namespace sepset
