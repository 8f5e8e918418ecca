#include "coordinator/batch/catalogue.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "common/base/text.h"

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

std::vector<Catalogue::Copy> Catalogue::CopiesMeant(VariableId id, std::string_view name) const {
  const std::vector<Copy>& copies = copies_[id];
  const auto described = [&](const Copy& copy) -> const v1::DescribeResponse::Variable& {
    return agents_[copy.agent].variables(copy.variable);
  };
  // Only an event has no copy whose table counts. The copies of any other variable agree.
  if (described(homes_[id]).table_counts()) return copies;
  std::vector<Copy> meant;
  const size_t slash = name.find('/');
  const bool qualified = slash != name.npos && Fold(name) != Fold(vocabulary_.entries()[id].name);
  std::ranges::copy_if(copies, std::back_inserter(meant), [&](const Copy& copy) {
    return qualified ? Fold(agents_[copy.agent].agent()) == Fold(name.substr(0, slash))
                     : !described(copy).undecided();
  });
  return meant.empty() ? copies : meant;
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
  absl::flat_hash_set<std::pair<int, VariableId>> selected;
  for (const std::string& name : names) {
    SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(name));
    for (const auto& [agent, variable] : CopiesMeant(id, name)) {
      if (selected.emplace(agent, variable).second) selection[agent].push_back(variable);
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
