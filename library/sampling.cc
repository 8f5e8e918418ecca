// Variables are drawn one after another, each given those before it. The evidence bears only on its
// own ancestors, so those are drawn first, from posteriors that the engine computes. Every other
// variable is then drawn straight from its table, given its parents.
#include "library/sampling.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "library/batcher.h"

namespace sepset {
namespace {

class Sampler {
 public:
  Sampler(const System::Impl& system, size_t cases, uint64_t seed, ResolvedEvidence evidence,
          std::stop_token stop)
      : system_(system),
        catalogue_(system.catalogue()),
        cases_(cases),
        evidence_(std::move(evidence)),
        stop_(std::move(stop)),
        random_(seed),
        states_(catalogue_.vocabulary().entries().size()),
        drawn_(states_.size()),
        group_of_(cases),
        first_of_group_(cases == 0 ? 0 : 1) {}

  absl::Status Draw(const Catalogue::Copies& wanted) {
    std::vector<VariableId> observed;
    observed.reserve(evidence_.findings.size() + evidence_.likelihoods.size());
    for (const Finding& finding : evidence_.findings) observed.push_back(finding.variable);
    for (const auto& [copy, weights] : evidence_.likelihoods) observed.push_back(copy->id);
    std::vector<VariableId> reported;
    reported.reserve(wanted.size());
    for (const Catalogue::Copy* copy : wanted) reported.push_back(copy->id);

    // A sensor field's tables are no one network, and those of daemons are out of reach.
    const bool has_tables = system_.fleet().in_process() && !system_.fleet().system().sensing;
    for (const VariableId variable : has_tables ? WithAncestors(observed) : reported) {
      if (!drawn_[variable]) SEPSET_RETURN_IF_ERROR(DrawFromPosterior(variable));
    }
    if (!has_tables) return absl::OkStatus();
    for (const VariableId variable : WithAncestors(reported)) {
      if (stop_.stop_requested()) return StoppedError();
      if (!drawn_[variable]) DrawFromTable(variable);
    }
    return absl::OkStatus();
  }

  // By case, in the order of the copy's own states.
  std::vector<int> StatesAt(const Catalogue::Copy& copy) const {
    const std::vector<int> own = StatesOfHomeAt(copy);
    std::vector<int> states = states_[copy.id];
    for (int& state : states) state = own[state];
    return states;
  }

 private:
  const Variable& TableOf(VariableId variable) const {
    const Catalogue::Copy& home = catalogue_.home(variable);
    return system_.fleet().model(home.agent_index)->variables[home.local_id];
  }

  // The copy of a parent that the variable's table is laid out by.
  const Catalogue::Copy& ParentOf(VariableId variable, size_t position) const {
    const int agent = catalogue_.home(variable).agent_index;
    return catalogue_.at_agent(agent)[TableOf(variable).parents[position]];
  }

  std::vector<int> StatesOfHomeAt(const Catalogue::Copy& copy) const {
    const Catalogue::Copy& home = catalogue_.home(copy.id);
    std::vector<int> states(home.states.size());
    for (int state = 0; state < states.size(); ++state)
      states[state] = SameState(copy, home, state);
    return states;
  }

  // Parents come before their children.
  std::vector<VariableId> WithAncestors(const std::vector<VariableId>& variables) const {
    std::vector<VariableId> order;
    std::vector<bool> seen(states_.size());
    std::vector<std::pair<VariableId, size_t>> path;  // Each with the number of its parents seen.
    const auto visit = [&](VariableId variable) {
      if (!seen[variable]) path.emplace_back(variable, 0);
      seen[variable] = true;
    };
    for (const VariableId start : variables) {
      for (visit(start); !path.empty();) {
        auto& [variable, parents_seen] = path.back();
        if (parents_seen < TableOf(variable).parents.size()) {
          visit(ParentOf(variable, parents_seen++).id);
        } else {
          order.push_back(variable);
          path.pop_back();
        }
      }
    }
    return order;
  }

  // The standard fixes the generator's numbers, but not those of its distributions.
  int DrawState(std::span<const double> probabilities) {
    double left = static_cast<double>(random_() >> 11) * 0x1p-53;
    int last_possible = 0;  // For when rounding leaves the sum just short of 1.
    for (int state = 0; state < probabilities.size(); ++state) {
      if (probabilities[state] > 0) last_possible = state;
      left -= probabilities[state];
      if (left < 0) break;
    }
    return last_possible;
  }

  void DrawFromTable(VariableId variable) {
    const Variable& table = TableOf(variable);
    std::vector<int>& states = states_[variable];
    states.resize(cases_);  // At first, each case's row of the table.
    for (size_t position = 0; position < table.parents.size(); ++position) {
      const Catalogue::Copy& parent = ParentOf(variable, position);
      const std::vector<int> own = StatesOfHomeAt(parent);
      for (size_t i = 0; i < cases_; ++i) {
        states[i] = states[i] * parent.states.size() + own[states_[parent.id][i]];
      }
    }
    const size_t width = table.states.size();
    for (int& state : states)
      state = DrawState(std::span(table.table).subspan(state * width, width));
    drawn_[variable] = true;
  }

  // Cases that agree on all that has been drawn form a group, which needs only one posterior.
  absl::Status DrawFromPosterior(VariableId variable) {
    const auto make = [&](size_t first, size_t end) {
      Cases cases;
      for (size_t group = first; group < end; ++group) {
        for (const VariableId earlier : conditioned_) {
          cases.findings.push_back({earlier, states_[earlier][first_of_group_[group]]});
        }
        cases.EndCase();
      }
      return cases;
    };
    const Catalogue::Copy& home = catalogue_.home(variable);
    const Batcher batcher(system_, {&home}, evidence_, /*mpe=*/false, stop_);
    SEPSET_ASSIGN_OR_RETURN(const Results results, batcher.AnswerAll(first_of_group_.size(), make));
    if (cases_ > 0 && std::isinf(results.log_evidence()[0])) return ImpossibleEvidenceError();
    SEPSET_RETURN_IF_ERROR(CheckOneAnswer(results));

    const size_t width = home.states.size();
    const std::span<const double> marginals = results.marginals();
    absl::flat_hash_map<std::pair<size_t, int>, size_t> groups;
    first_of_group_.clear();
    for (size_t i = 0; i < cases_; ++i) {
      const int state = DrawState(marginals.subspan(group_of_[i] * width, width));
      states_[variable].push_back(state);
      const auto [group, added] = groups.try_emplace({group_of_[i], state}, groups.size());
      if (added) first_of_group_.push_back(i);
      group_of_[i] = group->second;
    }
    conditioned_.push_back(variable);
    drawn_[variable] = true;
    return absl::OkStatus();
  }

  const System::Impl& system_;
  const Catalogue& catalogue_;
  const size_t cases_;
  const ResolvedEvidence evidence_;
  const std::stop_token stop_;
  std::mt19937_64 random_;
  std::vector<std::vector<int>> states_;  // By variable, then by case, in the order of its home.
  std::vector<bool> drawn_;
  std::vector<VariableId> conditioned_;  // Those drawn from posteriors.
  std::vector<size_t> group_of_;         // By case.
  std::vector<size_t> first_of_group_;
};

}  // namespace

absl::StatusOr<CaseTable> SampleCases(const System::Impl& system, size_t cases, uint64_t seed,
                                      const Query& query) {
  SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copies wanted, system.catalogue().Select(query));
  SEPSET_ASSIGN_OR_RETURN(ResolvedEvidence evidence,
                          ResolveEvidence(system.catalogue(), query.evidence));
  const size_t columns = system.catalogue().vocabulary().entries().size() + wanted.size();
  SEPSET_RETURN_IF_ERROR(CheckFitsInMemory(cases, sizeof(int) * columns + sizeof(size_t)));
  Sampler sampler(system, cases, seed, std::move(evidence), query.stop);
  SEPSET_RETURN_IF_ERROR(sampler.Draw(wanted));
  CaseTable table{.cases = cases};
  for (const Catalogue::Copy* copy : wanted) {
    table.columns.push_back({copy->label, copy->states, sampler.StatesAt(*copy)});
  }
  return table;
}

}  // namespace sepset
