#include "agent/cli/commands.h"
#include "agent/cli/feed.h"
#include "agent/cli/owner_client.h"
#include "common/model/vocabulary.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {
namespace {

struct ObserveFlags : ClientFlags {
  std::vector<std::string> findings;
  std::vector<std::string> likelihoods;
};

Vocabulary VocabularyOf(const v1::DescribeResponse& description) {
  std::vector<Vocabulary::Entry> entries;
  entries.reserve(description.variables_size());
  for (const auto& variable : description.variables()) {
    entries.push_back({variable.name(),
                       {variable.states().begin(), variable.states().end()},
                       {description.agent()}});
  }
  return Vocabulary(std::move(entries));
}

// A line on standard input may hold weights or a retraction, but an argument may not. If `text`
// looks like one of those, this adds to the error how to give it.
absl::Status WithHint(const absl::Status& failure, const std::string& text,
                      const Vocabulary& vocabulary) {
  if (vocabulary.ParseLikelihood(text).ok()) {
    return InvalidArgument("{}; give weights with --likelihood", MessageOf(failure));
  }
  if (!text.ends_with('=')) return failure;
  return InvalidArgument("{}; withdraw evidence with `sepset-agent retract`", MessageOf(failure));
}

absl::StatusOr<v1::ObserveRequest> Parse(const ObserveFlags& flags, const Vocabulary& vocabulary) {
  v1::ObserveRequest request;
  for (const std::string& text : flags.findings) {
    const absl::StatusOr<Finding> finding = vocabulary.ParseFinding(text);
    if (!finding.ok()) return WithHint(finding.status(), text, vocabulary);
    *request.add_observations() = ToObservation(vocabulary, *finding);
  }
  for (const std::string& text : flags.likelihoods) {
    SEPSET_ASSIGN_OR_RETURN(const Likelihood likelihood, vocabulary.ParseLikelihood(text));
    *request.add_observations() = ToObservation(vocabulary, likelihood);
  }
  return request;
}

absl::Status Observe(const ObserveFlags& flags) {
  if (flags.findings.empty() && flags.likelihoods.empty()) {
    return InvalidArgument("say what was observed: VAR=STATE, or --likelihood VAR=W1,W2,...");
  }
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::DescribeResponse description;
  SEPSET_RETURN_IF_ERROR(client.Call(v1::DescribeRequest(), &description));
  if (description.bare_graph()) {
    return FailedPrecondition("{} holds a bare graph, which takes no evidence", client.agent());
  }
  if (std::ranges::count(flags.findings, "-") > 0) {
    if (flags.findings.size() + flags.likelihoods.size() > 1) {
      return InvalidArgument("give the readings either here or on standard input, not both");
    }
    return FeedStandardInput(client, VocabularyOf(description));
  }
  SEPSET_ASSIGN_OR_RETURN(const v1::ObserveRequest request,
                          Parse(flags, VocabularyOf(description)));
  v1::ObserveResponse response;
  return client.Call(request, &response);
}

}  // namespace

Command ObserveCommand() {
  auto flags = std::make_shared<ObserveFlags>();
  return {.name = "observe",
          .summary = "Enter evidence, which replaces any earlier on the same variables",
          .examples = {"sepset-agent observe noise=loud leak=no",
                       "sepset-agent observe --likelihood gauge=low:0.8,high:0.1",
                       "read-sensors | sepset-agent observe -"},
          .options = flags->ClientOptions(
              {{"FINDING", &flags->findings,
                "VAR=STATE: a variable and the state that it was seen in; or - to stream such "
                "lines from standard input"},
               {"--likelihood", &flags->likelihoods,
                "A weight for each state, in the model's order or as STATE:W", "VAR=W1,W2,..."}}),
          .run = [flags] { return Observe(*flags); }};
}

}  // namespace sepset
