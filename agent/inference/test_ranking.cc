#include "agent/inference/test_ranking.h"

#include "common/model/troubleshooting.h"

namespace sepset {

absl::Status RankNextTests(const Subnet& subnet, const BeliefState::Snapshot& snapshot,
                           const Vocabulary& vocabulary, const v1::RankTestsRequest& request,
                           const CallContext& context, v1::RankTestsResponse* response) {
  SEPSET_ASSIGN_OR_RETURN(const std::vector<VariableId> targets,
                          vocabulary.FindAll({request.targets().begin(), request.targets().end()}));
  SEPSET_RETURN_IF_ERROR(subnet.CheckAnswerable(targets));
  const std::unique_ptr<Engine::Session> session = subnet.engine()->NewSession();
  const auto infer = [&](const Cases& cases,
                         std::span<const VariableId> variables) -> absl::StatusOr<Posteriors> {
    if (subnet.neighbourhood().options().clock->Steady() > context.deadline) {
      return absl::DeadlineExceededError("the ranking ran out of time; choose fewer targets");
    }
    Answer answer = session->Evaluate({.cases = &cases,
                                       .incoming = snapshot.beliefs,
                                       .variables = variables,
                                       .log_probability = true,
                                       .stop = context.stop});
    if (answer.stopped) return CheckNotStopped(context.stop);
    return Posteriors{std::move(answer.log_probabilities), std::move(answer.marginals)};
  };
  const TestQuestion question{
      .evidence = *snapshot.evidence,
      .targets = {request.targets().begin(), request.targets().end()},
      .candidates = {request.candidates().begin(), request.candidates().end()}};
  SEPSET_ASSIGN_OR_RETURN(const TestRanking ranking,
                          RankByInformation(vocabulary, question, infer));
  response->set_target_bits(ranking.target_bits);
  for (const auto& [variable, bits] : ranking.tests) {
    v1::RankTestsResponse::Test& test = *response->add_tests();
    test.set_variable(variable);
    test.set_bits(bits);
  }
  return absl::OkStatus();
}

}  // namespace sepset
