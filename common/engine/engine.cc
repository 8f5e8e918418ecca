#include "common/engine/engine.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <optional>
#include <utility>

#include "common/engine/plan.h"
#include "common/engine/wide.h"
#include "common/engine/workspace.h"

namespace sepset {
namespace inference {
namespace {

// Beyond these limits, a batch that waits for its distribute gives up its tables to a new one.
constexpr size_t kMaxWaiting = 8;
constexpr size_t kMaxWaitingBytes = size_t{64} << 20;

// Answers in doubles, and again in wide numbers for just the blocks of cases that need them.
class Evaluator {
 public:
  Evaluator(const Plan& plan, const Placement& placement, int max_lanes)
      : plan_(plan),
        placement_(placement),
        max_lanes_(max_lanes),
        narrow_(plan, placement, max_lanes) {}

  Answer Evaluate(const Question& question) {
    const int cases = question.cases->size();
    const bool collects = question.semiring == Semiring::kSum && question.variables.empty() &&
                          !question.log_probability;
    collected_ = collects && cases <= max_lanes_ ? question.cases : nullptr;
    const int lanes = std::min<int>(max_lanes_, std::bit_ceil<unsigned>(cases));
    Job job(plan_, question);
    job.use_threads = cases < kBeliefGroup;
    for (int first = 0; first < cases; first += lanes) {
      const Block block = {first, std::min(lanes, cases - first), lanes};
      if (!narrow_.Run(block, job)) RunWide(block, job);
    }
    // Few batches need these tables, and the next agent in the process can use their memory.
    if (placement_.reuses_memory) wide_.reset();
    return std::move(job).Finish(plan_);
  }

  // The cases whose upward messages it holds for the distribute, if any. They may be gone.
  const Cases* collected() const { return collected_; }
  int64_t steps_run() const {
    return narrow_.steps_run() + (wide_.has_value() ? wide_->steps_run() : 0);
  }

 private:
  // The processor's flags do not say which lane raised them, so all run again. Half as many lanes
  // take the same memory.
  void RunWide(Block block, Job& job) {
    const int most = std::max(1, max_lanes_ / 2);
    if (!wide_.has_value()) wide_.emplace(plan_, placement_, most);
    const int lanes = std::min(block.lanes, most);
    for (int lane = 0; lane < block.count; lane += lanes) {
      wide_->Run({block.first + lane, std::min(lanes, block.count - lane), lanes}, job);
    }
  }

  const Plan& plan_;
  const Placement& placement_;
  const int max_lanes_;
  const Cases* collected_ = nullptr;
  Workspace<double> narrow_;
  std::optional<Workspace<Wide>> wide_;
};

class PlanSession : public Engine::Session {
 public:
  explicit PlanSession(const Plan& plan) : plan_(plan) {}

  Answer Evaluate(const Question& question) override {
    std::optional<State>& state = states_[static_cast<int>(question.semiring)];
    if (!state.has_value()) state.emplace(plan_);
    Answer answer = state->evaluator.Evaluate(question);
    for (size_t i = 0; i < answer.outgoing.size(); ++i) {
      std::shared_ptr<const Belief>& sent = state->sent[question.outgoing[i]];
      if (sent == nullptr || *sent != *answer.outgoing[i]) sent = answer.outgoing[i];
      answer.outgoing[i] = sent;
    }
    return answer;
  }

  int64_t steps_run() const override {
    int64_t steps = 0;
    for (const std::optional<State>& state : states_) {
      if (state.has_value()) steps += state->evaluator.steps_run();
    }
    return steps;
  }

 private:
  struct State {
    explicit State(const Plan& plan)
        : evaluator(plan, plan.for_sessions, 1), sent(plan.links.size()) {}
    Evaluator evaluator;
    std::vector<std::shared_ptr<const Belief>> sent;  // The latest over each link.
  };

  const Plan& plan_;
  std::array<std::optional<State>, 2> states_;  // For each semiring.
};

class PlanEngine : public Engine {
 public:
  explicit PlanEngine(Plan plan) : plan_(std::move(plan)) {}

  Answer Evaluate(const Question& question) const override {
    std::unique_ptr<Evaluator> evaluator = Borrow(question.cases);
    Answer answer = evaluator->Evaluate(question);
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(evaluator));
    return answer;
  }

  std::unique_ptr<Session> NewSession() const override {
    return std::make_unique<PlanSession>(plan_);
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
  // The one that has collected for these cases, or else one that no other batch will come back to.
  std::unique_ptr<Evaluator> Borrow(const Cases* cases) const {
    const std::lock_guard lock(mutex_);
    auto chosen = std::ranges::find(idle_, cases, &Evaluator::collected);
    if (chosen == idle_.end()) chosen = std::ranges::find(idle_, nullptr, &Evaluator::collected);
    if (chosen == idle_.end()) {
      const size_t bytes = sizeof(double) * plan_.max_lanes * plan_.for_batches.entries;
      if (idle_.size() <= std::min(kMaxWaiting, kMaxWaitingBytes / (bytes + 1))) {
        return std::make_unique<Evaluator>(plan_, plan_.for_batches, plan_.max_lanes);
      }
      chosen = idle_.begin();
    }
    std::unique_ptr<Evaluator> evaluator = std::move(*chosen);
    idle_.erase(chosen);
    return evaluator;
  }

  const Plan plan_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Evaluator>> idle_;  // Longest idle first.
};

}  // namespace

std::unique_ptr<Engine> NewEngine(Plan plan) {
  return std::make_unique<PlanEngine>(std::move(plan));
}

}  // namespace inference

absl::StatusOr<std::unique_ptr<Engine>> Engine::Compile(const Problem& problem,
                                                        double memory_limit_bytes) {
  SEPSET_ASSIGN_OR_RETURN(inference::Plan plan,
                          inference::CompilePlan(problem, memory_limit_bytes));
  return inference::NewEngine(std::move(plan));
}

}  // namespace sepset
