#include "agent/cli/answer.h"
#include "agent/cli/commands.h"
#include "common/cli/json.h"
#include "common/cli/ranking_format.h"

namespace sepset {
namespace {

struct TroubleshootFlags : ClientFlags, RankingFlags {
  std::vector<Option> TroubleshootOptions(Option subject) {
    subject.required = true;
    return ClientOptions(
        RankingOptions({std::move(subject), {"--json", &json, "Print a line of JSON"}}));
  }

  void Show(const OwnerClient& client, const Remarks& remarks) const {
    const Remarks formatted = FormatRankings(rankings, top);
    Print(json ? JsonLine({{"agent", client.agent()}}, formatted.json + remarks.json)
               : formatted.text + remarks.text);
  }

  Rankings rankings;
  bool json = false;
};

absl::Status RankFaults(TroubleshootFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::QueryRequest request;
  request.mutable_variables()->Add(flags.among.begin(), flags.among.end());
  v1::QueryResponse answer;
  SEPSET_RETURN_IF_ERROR(client.Call(request, &answer));

  std::vector<Vocabulary::Entry> entries;
  std::vector<double> marginals;
  for (const v1::Marginal& marginal : answer.marginals()) {
    entries.push_back({marginal.variable(), {marginal.states().begin(), marginal.states().end()}});
    std::ranges::copy(marginal.probabilities(), std::back_inserter(marginals));
  }
  const Vocabulary vocabulary(std::move(entries));
  SEPSET_ASSIGN_OR_RETURN(const std::vector<VariableId> all, vocabulary.FindAll({}));
  SEPSET_ASSIGN_OR_RETURN(flags.rankings.faults,
                          RankByState(vocabulary, all, marginals, flags.rankings.state));
  Remarks remarks = RemarksOn(answer);
  if (answer.has_interpretation()) {
    const Remarks coverage = RemarksOn(answer.interpretation());
    remarks = {coverage.json + remarks.json, coverage.text + remarks.text};
  }
  flags.Show(client, remarks);
  return absl::OkStatus();
}

absl::Status RankTests(TroubleshootFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const OwnerClient client, OwnerClient::Create(flags));
  v1::RankTestsRequest request;
  request.mutable_targets()->Add(flags.rankings.targets.begin(), flags.rankings.targets.end());
  request.mutable_candidates()->Add(flags.among.begin(), flags.among.end());
  v1::RankTestsResponse answer;
  SEPSET_RETURN_IF_ERROR(client.Call(request, &answer));

  TestRanking& ranking = flags.rankings.tests.emplace(TestRanking{answer.target_bits()});
  for (const auto& test : answer.tests()) ranking.tests.push_back({test.variable(), test.bits()});
  flags.Show(client, RemarksOn(answer));
  return absl::OkStatus();
}

}  // namespace

Command RankCommand() {
  auto flags = std::make_shared<TroubleshootFlags>();
  return {.name = "rank",
          .summary = "Rank variables by the probability of a state: the likeliest faults",
          .examples = {"sepset-agent rank broken", "sepset-agent rank broken --top 3"},
          .options = flags->TroubleshootOptions(
              {"STATE", &flags->rankings.state, "The state, such as that of a faulty part"}),
          .run = [flags] { return RankFaults(*flags); }};
}

Command NextTestCommand() {
  auto flags = std::make_shared<TroubleshootFlags>();
  return {.name = "next-test",
          .summary = "Rank unobserved variables by what they would tell about some targets",
          .examples = {"sepset-agent next-test seal bearing",
                       "sepset-agent next-test seal --among noise --among leak --json"},
          .options = flags->TroubleshootOptions(
              {"TARGET", &flags->rankings.targets, "The variables to learn about, jointly"}),
          .run = [flags] { return RankTests(*flags); }};
}

}  // namespace sepset
