// Concurrent clients that observe, retract and query at random, each on a connection of its own.
//
//   soak_client OPERATIONS CLIENT...
//
// A CLIENT is `SOCKET VAR=STATE...` in one argument: an owner's socket, and the variables that this
// client alone enters evidence on. The states must be possible together. Prints `progress N` now
// and then, and at the end the evidence that stands, as `CLIENT_INDEX observe VAR=STATE` or
// `CLIENT_INDEX likelihood VAR=STATE:WEIGHT,...`.

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

#include <atomic>
#include <cmath>
#include <future>
#include <random>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/grpc/grpc_transport.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {
namespace {

constexpr int kProgressEvery = 500;
constexpr double kTolerance = 1e-12;

class Client {
 public:
  explicit Client(int seed) : random_(seed) {}

  absl::Status Connect(const std::string& argument) {
    const std::vector<std::string> words = absl::StrSplit(argument, ' ');
    SEPSET_ASSIGN_OR_RETURN(
        transport_,
        GrpcTransport::Create({Caller::Role::kOwner}, {{"agent", {"unix:" + words[0]}}}, {}));
    v1::QueryRequest request;
    for (size_t i = 1; i < words.size(); ++i) {
      const std::pair<std::string, std::string> finding = absl::StrSplit(words[i], '=');
      subjects_.push_back({finding.first, finding.second});
      request.add_variables(finding.first);
    }
    if (subjects_.empty()) return InvalidArgument("a client needs a variable");
    SEPSET_ASSIGN_OR_RETURN(const auto answer, Call<v1::QueryResponse>(request));
    for (size_t i = 0; i < subjects_.size(); ++i) {
      subjects_[i].states = {answer.marginals(i).states().begin(),
                             answer.marginals(i).states().end()};
    }
    return absl::OkStatus();
  }

  absl::Status Act() {
    Subject& subject = subjects_[random_() % subjects_.size()];
    const int choice = random_() % 10;
    if (choice < 4) return Observe(subject, /*hard=*/choice < 2);
    return choice < 6 ? Retract(subject) : Query(subject);
  }

  void PrintEvidence(int index) const {
    for (const Subject& subject : subjects_) {
      if (!subject.evidence.empty()) fmt::print("{} {}\n", index, subject.evidence);
    }
  }

 private:
  struct Subject {
    std::string name;
    std::string truth;
    std::vector<std::string> states;
    std::string evidence;  // As it is printed.
  };

  template <typename Response>
  absl::StatusOr<Response> Call(const Message& request) {
    Response response;
    SEPSET_RETURN_IF_ERROR(
        transport_->CallOne("agent", request, &response, SteadyNow() + absl::Minutes(10)));
    return response;
  }

  absl::Status Observe(Subject& subject, bool hard) {
    v1::ObserveRequest request;
    v1::Observation& observation = *request.add_observations();
    observation.set_variable(subject.name);
    if (hard) {
      observation.set_state(subject.truth);
      subject.evidence = fmt::format("observe {}={}", subject.name, subject.truth);
    } else {
      std::vector<std::string> weights;
      for (const std::string& state : subject.states) {
        const int weight = 1 + random_() % 99;
        observation.mutable_likelihood()->add_weights(weight);
        weights.push_back(fmt::format("{}:{}", state, weight));
      }
      subject.evidence = fmt::format("likelihood {}={}", subject.name, absl::StrJoin(weights, ","));
    }
    return Call<v1::ObserveResponse>(request).status();
  }

  absl::Status Retract(Subject& subject) {
    v1::RetractRequest request;
    request.add_variables(subject.name);
    subject.evidence.clear();
    return Call<v1::RetractResponse>(request).status();
  }

  // The others' evidence is changing, so this checks what holds whatever it is.
  absl::Status Query(const Subject& subject) {
    v1::QueryRequest request;
    request.add_variables(subject.name);
    SEPSET_ASSIGN_OR_RETURN(const auto answer, Call<v1::QueryResponse>(request));
    const auto& probabilities = answer.marginals(0).probabilities();
    const double of_truth =
        probabilities[absl::c_find(subject.states, subject.truth) - subject.states.begin()];
    const double least = subject.evidence.starts_with("observe") ? 1 - kTolerance : 0;
    if (of_truth > least && std::abs(absl::c_accumulate(probabilities, 0.0) - 1) < kTolerance) {
      return absl::OkStatus();
    }
    return Internal("given `{}`, the answer is {}", subject.evidence, answer.ShortDebugString());
  }

  std::mt19937 random_;
  std::unique_ptr<GrpcTransport> transport_;
  std::vector<Subject> subjects_;
};

absl::Status Soak(const std::vector<std::string>& arguments) {
  const auto operations = arguments.size() < 2 ? std::nullopt : ParseCount(arguments[0]);
  if (!operations) return InvalidArgument("usage: soak_client OPERATIONS CLIENT...");
  std::vector<Client> clients;
  for (size_t i = 1; i < arguments.size(); ++i) {
    SEPSET_RETURN_IF_ERROR(clients.emplace_back(i).Connect(arguments[i]));
  }

  std::atomic<int64_t> begun = 0;
  const auto work = [&](Client* client) {
    for (int64_t count = ++begun; count <= *operations; count = ++begun) {
      if (absl::Status status = client->Act(); !status.ok()) {
        begun = *operations;
        return status;
      }
      if (count % kProgressEvery == 0) fmt::print("progress {}\n", count);
    }
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> outcomes;
  outcomes.reserve(clients.size());
  for (Client& client : clients) outcomes.push_back(std::async(std::launch::async, work, &client));
  for (std::future<absl::Status>& outcome : outcomes) SEPSET_RETURN_IF_ERROR(outcome.get());
  for (size_t i = 0; i < clients.size(); ++i) clients[i].PrintEvidence(i);
  return absl::OkStatus();
}

}  // namespace
}  // namespace sepset

int main(int argc, char** argv) {
  setlinebuf(stdout);
  const absl::Status status = sepset::Soak({argv + 1, argv + argc});
  if (!status.ok()) fmt::print(stderr, "{}\n", sepset::MessageOf(status));
  return status.ok() ? 0 : 1;
}
