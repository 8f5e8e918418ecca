#include "common/engine/engine.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "common/engine/evaluator.h"
#include "common/engine/plan.h"

namespace sepset {
namespace inference {
namespace {

class PlanSession : public Engine::Session {
 public:
  PlanSession(const Plan& plan, const WorkspaceSizes& sizes) : plan_(plan), sizes_(sizes) {}

  Answer Evaluate(const Question& question) override {
    std::optional<State>& state = states_[static_cast<int>(question.semiring)];
    if (!state.has_value()) state.emplace(plan_, sizes_);
    Answer answer = state->evaluator.Evaluate(question, steps_run_);
    for (size_t i = 0; i < answer.outgoing.size(); ++i) {
      std::shared_ptr<const Belief>& sent = state->sent[question.outgoing[i]];
      if (sent == nullptr || *sent != *answer.outgoing[i]) sent = answer.outgoing[i];
      answer.outgoing[i] = sent;
    }
    return answer;
  }

  int64_t steps_run() const override { return steps_run_; }

 private:
  struct State {
    State(const Plan& plan, const WorkspaceSizes& sizes)
        : evaluator(plan, sizes), sent(plan.links.size()) {}
    Evaluator evaluator;
    std::vector<std::shared_ptr<const Belief>> sent;  // The latest over each link.
  };

  const Plan& plan_;
  const WorkspaceSizes& sizes_;
  std::array<std::optional<State>, 2> states_;  // For each semiring.
  int64_t steps_run_ = 0;
};

class PlanEngine : public Engine {
 public:
  explicit PlanEngine(Plan plan) : plan_(std::move(plan)) {}

  Answer Evaluate(const Question& question) const override {
    int64_t steps_run = 0;
    return batches_.Evaluate(question, steps_run);
  }

  std::unique_ptr<Session> NewSession() const override {
    return std::make_unique<PlanSession>(plan_, session_sizes_);
  }

  absl::Status Validate(int link, int cases, const Belief& belief) const override {
    if (link < 0 || link >= plan_.links.size()) return InvalidArgument("there is no such link");
    return plan_.links[link].layout.Validate(cases, belief);
  }

  int64_t work_per_case() const override {
    int64_t work = 0;
    for (const int step : plan_.schedule.StepsFor(plan_.schedule.marginal_tables)) {
      const Program& program = plan_.ProgramOf(plan_.schedule.steps[step]);
      work += program.terms_run() * std::max(1, program.width() - 1);
    }
    return work;
  }

  int lanes() const override { return plan_.max_lanes; }

 private:
  const Plan plan_;
  const WorkspaceSizes session_sizes_ = WorkspaceSizes::ForSessions(plan_);
  const WorkspaceSizes batch_sizes_ = WorkspaceSizes::ForBatches(plan_);
  mutable Evaluator batches_{plan_, batch_sizes_};
};

}  // namespace

std::unique_ptr<Engine> NewEngine(Plan plan) {
  return std::make_unique<PlanEngine>(std::move(plan));
}

}  // namespace inference

absl::StatusOr<std::unique_ptr<Engine>> Engine::Compile(
    const Problem& problem, const std::shared_ptr<MemoryBudget>& budget) {
  SEPSET_ASSIGN_OR_RETURN(inference::Plan plan, inference::CompilePlan(problem, budget));
  return inference::NewEngine(std::move(plan));
}

}  // namespace sepset
