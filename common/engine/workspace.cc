#include "common/engine/workspace.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <type_traits>
#include <utility>

#include "common/engine/wide.h"

namespace sepset::inference {
namespace {

constexpr int kTotalTable = 0;  // The root's upward message, with one entry.

}  // namespace

Job::Job(const Plan& plan, const Question& question) : question(question) {
  const size_t cases = question.cases->size();
  const auto is_normalised = [](const auto& belief) { return belief && belief->normalised; };
  const auto normalised = std::ranges::count_if(question.incoming, is_normalised);
  std::vector<int> wanted;
  for (const int link : question.outgoing) {
    const std::vector<int>& tables = plan.schedule.belief_tables[link];
    wanted.insert(wanted.end(), tables.begin(), tables.end());
    beliefs.push_back(plan.links[link].layout.Blank(cases));
    const bool from_this_link = normalised == 1 && link < question.incoming.size() &&
                                is_normalised(question.incoming[link]);
    beliefs.back().normalised = question.normalise || (normalised > 0 && !from_this_link);
  }
  if (question.log_probability || !question.variables.empty()) {
    wanted.push_back(kTotalTable);
    answer.log_probabilities.resize(cases);
  }
  if (question.semiring == Semiring::kSum) {
    for (const VariableId variable : question.variables) {
      wanted.push_back(plan.schedule.marginal_tables[variable]);
      states += plan.sizes[wanted.back()];
    }
    answer.marginals.resize(cases * states);
  } else {
    answer.explanation.resize(cases * question.variables.size());
  }
  steps = plan.schedule.StepsFor(wanted);
}

Answer Job::Finish(const Plan& plan) && {
  for (size_t i = 0; i < beliefs.size(); ++i) {
    plan.links[question.outgoing[i]].layout.Trim(beliefs[i]);
    answer.outgoing.push_back(std::make_shared<const Belief>(std::move(beliefs[i])));
  }
  return std::move(answer);
}

template <typename Number>
Workspace<Number>::Workspace(const Plan& plan, const Placement& placement, int max_lanes)
    : plan_(plan),
      tables_(plan, placement, max_lanes),
      staged_at_(plan.evidence_tables.size(), -1) {}

template <typename Number>
void Workspace<Number>::Reset(int lanes, Semiring semiring) {
  tables_.Reset(lanes, semiring);
  received_.assign(plan_.links.size(), {});
  observed_.clear();
}

template <typename Number>
bool Workspace<Number>::Run(Block block, Job& job) {
  const Question& question = job.question;
  const auto reset_if_out_of_range = [&] {
    if (!TakeRangeError() || !std::is_same_v<Number, double>) return false;
    Reset(block.lanes, question.semiring);
    return true;
  };
  if (tables_.lanes() != block.lanes || tables_.semiring() != question.semiring) {
    Reset(block.lanes, question.semiring);
  }
  TakeRangeError();
  EnterEvidence(*question.cases, block);
  for (int link = 0; link < plan_.links.size(); ++link) {
    EnterBelief(link, link < question.incoming.size() ? question.incoming[link] : nullptr, block);
  }
  if (reset_if_out_of_range() || !tables_.Update(job.steps, job.use_threads, question.stop) ||
      reset_if_out_of_range()) {
    return false;
  }
  if (question.stop.stop_requested()) return true;

  for (size_t i = 0; i < job.beliefs.size(); ++i) {
    ReportBelief(question.outgoing[i], block, job.beliefs[i]);
  }
  if (!job.answer.log_probabilities.empty()) ReportProbabilities(block, job);
  if (!job.answer.marginals.empty()) ReportMarginals(block, job);
  if (!job.answer.explanation.empty()) ReportExplanations(block, job);
  return !TakeRangeError() || !std::is_same_v<Number, double>;
}

template <typename Number>
Number* Workspace<Number>::Stage(VariableId variable) {
  if (staged_at_[variable] < 0) {
    staged_at_[variable] = staged_.size();
    staged_variables_.push_back(variable);
    staged_.resize(staged_.size() + tables_.count(plan_.evidence_tables[variable]), Number(1));
  }
  return &staged_[staged_at_[variable]];
}

template <typename Number>
void Workspace<Number>::EnterEvidence(const Cases& cases, Block block) {
  const int lanes = block.lanes;
  for (const Likelihood& likelihood : cases.likelihoods) {
    Number* entry = Stage(likelihood.variable);
    for (const double weight : likelihood.weights) {
      for (int lane = 0; lane < lanes; ++lane, ++entry) *entry = *entry * Number(weight);
    }
  }
  for (int lane = 0; lane < block.count; ++lane) {
    for (const Finding& finding : cases.findings_of(block.first + lane)) {
      Number* const entries = Stage(finding.variable) + lane;
      const size_t states = plan_.sizes[plan_.evidence_tables[finding.variable]];
      const Number kept = entries[finding.state * lanes];
      for (size_t state = 0; state < states; ++state) entries[state * lanes] = Number();
      entries[finding.state * lanes] = kept;
    }
  }

  for (const VariableId variable : observed_) {
    if (staged_at_[variable] < 0) tables_.SetToOnes(plan_.evidence_tables[variable]);
  }
  for (const VariableId variable : staged_variables_) {
    const int table = plan_.evidence_tables[variable];
    const Number* const staged = &staged_[std::exchange(staged_at_[variable], -1)];
    if (std::equal(staged, staged + tables_.count(table), tables_.values(table))) continue;
    std::copy_n(staged, tables_.count(table), tables_.values(table));
    tables_.MarkChanged(table);
  }
  observed_.swap(staged_variables_);
  staged_variables_.clear();
  staged_.clear();
}

template <typename Number>
void Workspace<Number>::EnterBelief(int link, const std::shared_ptr<const Belief>& belief,
                                    Block block) {
  const auto& [inputs, layout] = plan_.links[link];
  Received& received = received_[link];
  if (belief == nullptr) {
    if (received.first_case < 0) return;
    for (const int table : inputs) tables_.SetToOnes(table);
    received = {};
    return;
  }
  if (received.belief.lock() != belief) {
    received = {.belief = belief, .ranks = layout.Locate(*belief)};
  }
  if (std::exchange(received.first_case, block.first) == block.first) return;
  for (int linkage = 0; linkage < inputs.size(); ++linkage) {
    layout.Read(*belief, received.ranks, linkage, block, tables_.values(inputs[linkage]));
    tables_.MarkChanged(inputs[linkage]);
  }
  std::copy_n(&belief->scales[block.first], block.count, tables_.scales(inputs[0]));
}

template <typename Number>
void Workspace<Number>::ReportBelief(int link, Block block, Belief& belief) {
  const BeliefLayout& layout = plan_.links[link].layout;
  const std::vector<int>& marginals = plan_.schedule.belief_tables[link];
  for (int linkage = 0; linkage < marginals.size(); ++linkage) {
    const int table = marginals[linkage];
    const Number* const values = tables_.values(table);
    const size_t size = plan_.sizes[table];
    if (quotients_.size() < tables_.count(table)) quotients_.resize(tables_.count(table));
    if (linkage == 0 && !belief.normalised) {
      // Dividing by the total's power of two makes the split into values and scale unique.
      std::array<Number, kMaxLanes> totals = {};
      std::array<int64_t, kMaxLanes> scales = {};
      tables_.kernels().total(values, size, nullptr, totals.data());
      for (int lane = 0; lane < block.count; ++lane) {
        if (totals[lane] != Number()) scales[lane] = tables_.scales(table)[lane];
      }
      tables_.Normalise(table, totals.data(), quotients_.data(), scales.data());
      std::copy_n(scales.begin(), block.count, &belief.scales[block.first]);
    } else {
      // The root's separator is empty, so its entries are one group.
      const uint32_t* const groups = layout.linkage(linkage).groups.data();
      totals_.assign(size_t{layout.linkage(linkage).group_count} * block.lanes, Number());
      tables_.kernels().total(values, size, groups, totals_.data());
      tables_.kernels().divide(values, size, groups, totals_.data(), quotients_.data());
    }
    layout.Write(quotients_.data(), linkage, block, belief);
  }
}

template <typename Number>
void Workspace<Number>::ReportProbabilities(Block block, Job& job) {
  for (int lane = 0; lane < block.count; ++lane) {
    // Split in the one way that does not depend on when tables were rescaled.
    const Number total = tables_.values(kTotalTable)[lane];
    const int64_t power = Exponent(total);
    job.answer.log_probabilities[block.first + lane] =
        std::log(ToDouble(Shift(total, -power))) +
        std::numbers::ln2 * static_cast<double>(power + tables_.scales(kTotalTable)[lane]);
  }
}

template <typename Number>
void Workspace<Number>::ReportMarginals(Block block, Job& job) {
  double* marginal = &job.answer.marginals[block.first * job.states];
  for (const VariableId variable : job.question.variables) {
    const int evidence = plan_.evidence_tables[variable];
    tables_.kernels().posterior(tables_.values(evidence),
                                tables_.values(plan_.schedule.marginal_tables[variable]),
                                plan_.sizes[evidence], block.count, job.states, marginal);
    marginal += plan_.sizes[evidence];
  }
}

template <typename Number>
void Workspace<Number>::ReportExplanations(Block block, Job& job) {
  const size_t lanes = block.lanes;
  chosen_.resize(plan_.schedule.ones * lanes);
  std::fill_n(chosen_.begin(), lanes, 0);
  absl::InlinedVector<int, kMaxLanes> possible;
  for (int lane = 0; lane < block.count; ++lane) {
    if (tables_.values(kTotalTable)[lane] != Number()) possible.push_back(lane);
  }
  for (int index = plan_.schedule.upward_steps; index-- > 0;) {
    const Schedule::Step& step = plan_.schedule.steps[index];
    WithConstant<kMaxInputs>(
        step.input_count, [&](auto inputs) { TraceBack<decltype(inputs)::value>(step, possible); });
  }
  const std::span<const VariableId> variables = job.question.variables;
  int* const first = &job.answer.explanation[block.first * variables.size()];
  std::fill_n(first, block.count * variables.size(), 0);
  for (const int lane : possible) {
    int* state = first + lane * variables.size();
    for (const VariableId variable : variables) {
      *state++ = chosen_[plan_.evidence_tables[variable] * lanes + lane];
    }
  }
}

// In each lane, finds the largest of the terms that gave the chosen entry of the step's output.
template <typename Number>
template <int kInputs>
void Workspace<Number>::TraceBack(const Schedule::Step& step, std::span<const int> possible) {
  if constexpr (kInputs > 0) {
    const Program& program = plan_.ProgramOf(step);
    const size_t lanes = tables_.lanes();
    const size_t width = program.width();
    std::array<const Number*, kInputs> inputs;
    for (int i = 0; i < kInputs; ++i) inputs[i] = tables_.values(step.inputs[i]);
    for (const int lane : possible) {
      const auto [first_block, row] = program.Find(chosen_[step.output * lanes + lane]);
      const std::span<const uint32_t> terms = program.terms_of(row);
      const size_t count = terms.size();
      Number best = Number();
      size_t best_at = 0;  // Counting on through the repeats.
      for (size_t repeat = 0; repeat < program.repeats; ++repeat) {
        const uint32_t* const bases = program.block(first_block + repeat) + 1;
        for (size_t at = 0; at < count; at += width) {
          const auto offset = [&](size_t operand) { return bases[operand] + terms[at + operand]; };
          Number product(program.weights == nullptr ? 1 : program.weights[offset(kInputs)]);
#pragma GCC unroll 4
          for (int i = 0; i < kInputs; ++i) product = product * inputs[i][offset(i) * lanes + lane];
          best_at = best < product ? repeat * count + at : best_at;
          best = std::max(best, product);
        }
      }
      const size_t repeat = best_at < count ? 0 : best_at / count;
      const uint32_t* const bases = program.block(first_block + repeat) + 1;
      for (int i = 0; i < kInputs; ++i) {
        chosen_[step.inputs[i] * lanes + lane] = bases[i] + terms[best_at - repeat * count + i];
      }
    }
  }
}

template class Workspace<double>;
template class Workspace<Wide>;

}  // namespace sepset::inference
