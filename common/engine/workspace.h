// Answers a question for one block of cases: enters what is known, and reads off the results.
#pragma once

#include <memory>
#include <vector>

#include "common/engine/engine.h"
#include "common/engine/plan.h"
#include "common/engine/tables.h"

namespace sepset::inference {

// A question, the steps that it needs, and its results so far.
struct Job {
  Job(const Plan& plan, const Question& question);
  Answer Finish(const Plan& plan) &&;

  const Question& question;
  std::vector<int> steps;
  bool use_threads = false;
  size_t states = 0;            // Of all the variables asked about.
  std::vector<Belief> beliefs;  // For each outgoing link, not yet trimmed.
  Answer answer;
};

template <typename Number>
class Workspace {
 public:
  Workspace(const Plan& plan, const Placement& placement, int max_lanes);

  // Returns false if Number lacked the range, in which case the block's results are invalid. So are
  // they if a stop has been requested, but the tables stay fit for later questions.
  bool Run(Block block, Job& job);
  int64_t steps_run() const { return tables_.steps_run(); }

 private:
  // What a link's input tables hold.
  struct Received {
    std::weak_ptr<const Belief> belief;
    int first_case = -1;     // Negative for ones.
    std::vector<int> ranks;  // As BeliefLayout::Locate gives them.
  };

  void Reset(int lanes, Semiring semiring);
  Number* Stage(VariableId variable);
  void EnterEvidence(const Cases& cases, Block block);
  void EnterBelief(int link, const std::shared_ptr<const Belief>& belief, Block block);
  void ReportBelief(int link, Block block, Belief& belief);
  void ReportProbabilities(Block block, Job& job);
  void ReportMarginals(Block block, Job& job);
  void ReportExplanations(Block block, Job& job);
  template <int kInputs>
  void TraceBack(const Schedule::Step& step, std::span<const int> possible);

  const Plan& plan_;
  Tables<Number> tables_;
  std::vector<Received> received_;
  std::vector<VariableId> observed_;  // Those whose tables may not be ones.

  // New evidence is put together here, and then compared with the old.
  std::vector<Number> staged_;
  std::vector<int64_t> staged_at_;  // For each variable; negative if it is not staged.
  std::vector<VariableId> staged_variables_;

  std::vector<Number> totals_;
  std::vector<Number> quotients_;
  // For each table and lane, the entry that the explanation agrees with.
  std::vector<uint32_t> chosen_;
};

}  // namespace sepset::inference
