#include "agent/cli/feed.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <future>
#include <utility>

#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/rpc/file_descriptor.h"

namespace sepset {
namespace {

constexpr size_t kChunkBytes = 1 << 16;
constexpr size_t kMaxLineBytes = 16 << 20;
// How soon a quiet feed notices that the agent has gone.
constexpr int kPollMilliseconds = 500;

// "VAR=STATE", "VAR=W1,W2,..." or "VAR=", which retracts.
absl::StatusOr<v1::Observation> ParseReading(std::string_view line, const Vocabulary& vocabulary) {
  const absl::StatusOr<Finding> finding = vocabulary.ParseFinding(line);
  if (finding.ok()) return ToObservation(vocabulary, *finding);
  if (line.ends_with('=')) {
    SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary.Find(line.substr(0, line.size() - 1)));
    v1::Observation retraction;
    retraction.set_variable(vocabulary.entries()[id].name);
    return retraction;
  }
  if (line.find(',') == std::string_view::npos) return finding.status();
  SEPSET_ASSIGN_OR_RETURN(const Likelihood likelihood, vocabulary.ParseLikelihood(line));
  return ToObservation(vocabulary, likelihood);
}

// Takes lines as the bytes arrive, whether they end with LF, CRLF or CR.
class ReadingParser {
 public:
  explicit ReadingParser(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

  // No bytes mean the end of the input.
  absl::Status Add(std::string_view bytes, v1::FeedRequest& request) {
    if (bytes.empty()) return EndLine(request);
    for (const char byte : bytes) {
      const bool after_return = std::exchange(after_return_, byte == '\r');
      if (byte == '\0') return Locate(NotUtf8Text());
      if (byte != '\n' && byte != '\r') {
        line_ += byte;
      } else if (byte == '\r' || !after_return) {
        SEPSET_RETURN_IF_ERROR(EndLine(request));
      }
    }
    if (line_.size() <= kMaxLineBytes) return absl::OkStatus();
    return Locate(InvalidArgument("the line is longer than {} bytes", kMaxLineBytes));
  }

 private:
  absl::Status EndLine(v1::FeedRequest& request) {
    if (line_.starts_with("\xEF\xBB\xBF")) line_.erase(0, 3);
    if (const std::string_view text = Trim(line_); !text.empty()) {
      absl::StatusOr<v1::Observation> reading = ParseReading(text, vocabulary_);
      if (reading.ok()) {
        *request.add_readings() = *std::move(reading);
      } else if (!text.starts_with('#')) {
        return Locate(reading.status());
      }
    }
    line_.clear();
    ++number_;
    return absl::OkStatus();
  }

  absl::Status Locate(const absl::Status& status) const {
    return WithContext(fmt::format("standard input:{}", number_), status);
  }

  const Vocabulary& vocabulary_;
  std::string line_;
  int64_t number_ = 1;
  bool after_return_ = false;
};

// Returns at the end of the input, at a bad line, or once the call is `over`.
absl::Status SendLines(ClientStream& stream, const Vocabulary& vocabulary,
                       const std::future<void>& over) {
  ReadingParser parser(vocabulary);
  std::array<char, kChunkBytes> chunk;
  while (over.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&input, 1, kPollMilliseconds) <= 0) continue;
    const ssize_t size = TEMP_FAILURE_RETRY(read(STDIN_FILENO, chunk.data(), chunk.size()));
    if (size < 0) return FailedPrecondition("cannot read standard input: {}", SystemError());
    v1::FeedRequest request;
    absl::Status status = parser.Add({chunk.data(), static_cast<size_t>(size)}, request);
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
  const std::future<void> over = std::async(std::launch::async, [&] {
    for (v1::FeedResponse progress; stream->Read(&progress);) stored = progress.stored();
  });
  const absl::Status sent = SendLines(*stream, vocabulary, over);
  stream->CloseWrites();
  over.wait();
  absl::Status status = stream->Finish();
  status.Update(sent);
  if (status.ok()) return status;
  return {status.code(),
          fmt::format("{}\nreadings stored before that: {}", MessageOf(status), stored)};
}

}  // namespace sepset
