#include "agent/inference/evaluation.h"

#include <absl/algorithm/container.h>

#include <cmath>
#include <utility>

namespace sepset {

bool HaveScale(const LinkBeliefs& beliefs) {
  return absl::c_none_of(beliefs, [](const auto& belief) { return belief && belief->normalised; });
}

Evaluation::Evaluation(const Subnet& subnet)
    : subnet_(subnet),
      session_(subnet.engine()->NewSession()),
      beliefs_(subnet.neighbourhood().size()) {}

Evaluation::Evaluation(const Subnet& subnet, std::vector<VariableId> queried)
    : subnet_(subnet), queried_(std::move(queried)), beliefs_(subnet.neighbourhood().size()) {}

void Evaluation::SetBelief(int link, std::shared_ptr<const Belief> belief) {
  beliefs_[link] = std::move(belief);
  ++beliefs_changed_;
  batch_answer_.reset();
}

absl::StatusOr<Answer> Evaluation::Evaluate(Question question) {
  question.incoming = beliefs_;
  question.normalise = !subnet_.sends_scale();
  Answer answer = session_ ? session_->Evaluate(question) : subnet_.engine()->Evaluate(question);
  if (answer.stopped) return CheckNotStopped(question.stop);
  return answer;
}

absl::StatusOr<std::vector<std::shared_ptr<const Belief>>> Evaluation::OutgoingBeliefs(
    const Cases& evidence, const std::vector<int>& links, const std::stop_token& stop) {
  Question question{.cases = &evidence, .outgoing = links, .stop = stop};
  const bool answer_too = !session_ && !batch_answer_ && !absl::c_linear_search(beliefs_, nullptr);
  if (answer_too) {
    question.variables = queried_;
    question.log_probability = true;
  }
  SEPSET_ASSIGN_OR_RETURN(Answer answer, Evaluate(std::move(question)));
  auto outgoing = std::exchange(answer.outgoing, {});
  if (answer_too) batch_answer_ = std::move(answer);
  return outgoing;
}

absl::StatusOr<Answer> Evaluation::Query(const Cases& evidence,
                                         std::span<const VariableId> variables,
                                         const std::stop_token& stop) {
  SEPSET_RETURN_IF_ERROR(CheckNotStopped(stop));
  if (batch_answer_ && absl::c_equal(variables, queried_)) {
    return *std::exchange(batch_answer_, std::nullopt);
  }
  return Evaluate(
      {.cases = &evidence, .variables = variables, .log_probability = true, .stop = stop});
}

bool Evaluation::IsImpossible(const Cases& evidence, const LinkBeliefs& beliefs) {
  const Answer answer =
      session_->Evaluate({.cases = &evidence, .incoming = beliefs, .log_probability = true});
  return std::isinf(answer.log_probabilities[0]);
}

}  // namespace sepset
