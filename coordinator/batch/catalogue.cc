#include "coordinator/batch/catalogue.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace sepset {

Catalogue::Catalogue(std::vector<v1::DescribeResponse> agents) : agents_(std::move(agents)) {
  std::vector<Vocabulary::Entry> entries;
  absl::flat_hash_map<std::string_view, size_t> shared;
  for (int agent = 0; agent < agents_.size(); ++agent) {
    for (VariableId local = 0; local < agents_[agent].variables_size(); ++local) {
      const v1::DescribeResponse::Variable& variable = agents_[agent].variables(local);
      size_t id = entries.size();
      if (variable.shared()) id = shared.try_emplace(variable.name(), id).first->second;
      const bool first = id == entries.size();
      if (first) {
        entries.push_back({.name = variable.name()});
        copies_.emplace_back();
        homes_.emplace_back();
      }
      entries[id].holders.push_back(agents_[agent].agent());
      copies_[id].push_back({agent, local});
      if (!first && !variable.table_counts()) continue;
      entries[id].states.assign(variable.states().begin(), variable.states().end());
      homes_[id] = {agent, local};
    }
  }
  vocabulary_ = Vocabulary(std::move(entries));
}

absl::StatusOr<Catalogue::Selection> Catalogue::Select(
    const std::vector<std::string>& names) const {
  Selection selection(agents_.size());
  if (names.empty()) {
    for (size_t agent = 0; agent < agents_.size(); ++agent) {
      selection[agent].resize(agents_[agent].variables_size());
      std::iota(selection[agent].begin(), selection[agent].end(), 0);
      std::erase_if(selection[agent],
                    [&](VariableId id) { return agents_[agent].variables(id).undecided(); });
    }
  }
  absl::flat_hash_set<VariableId> selected;
  for (const std::string& name : names) {
    SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(name));
    if (!selected.insert(id).second) continue;
    const auto decides = [&](const Copy& copy) {
      return !agents_[copy.agent].variables(copy.variable).undecided();
    };
    const bool decided = std::ranges::any_of(copies_[id], decides);
    for (const Copy& copy : copies_[id]) {
      if (decides(copy) || !decided) selection[copy.agent].push_back(copy.variable);
    }
  }
  return selection;
}

std::vector<Reported> Catalogue::Report(const Selection& selection) const {
  std::vector<Reported> reported(agents_.size());
  for (size_t agent = 0; agent < agents_.size(); ++agent) {
    reported[agent].agent = agents_[agent].agent();
    for (const VariableId id : selection[agent]) {
      const v1::DescribeResponse::Variable& variable = agents_[agent].variables(id);
      reported[agent].variables.push_back(
          {variable.name(), {variable.states().begin(), variable.states().end()}});
    }
  }
  return reported;
}

std::vector<Reported> Catalogue::ReportOnce(Selection& selection) const {
  absl::flat_hash_map<std::pair<int, VariableId>, VariableId> at_home;
  for (VariableId id = 0; id < homes_.size(); ++id) {
    at_home[{homes_[id].agent, homes_[id].variable}] = id;
  }
  std::vector<Reported> reported(agents_.size());
  for (int agent = 0; agent < agents_.size(); ++agent) {
    std::erase_if(selection[agent], [&](VariableId v) { return !at_home.contains({agent, v}); });
    for (const VariableId local : selection[agent]) {
      const VariableId id = at_home.at({agent, local});
      reported[agent].variables.push_back(
          {vocabulary_.Label(id), vocabulary_.entries()[id].states});
    }
  }
  return reported;
}

}  // namespace sepset
