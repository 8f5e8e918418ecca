#include "library/catalogue.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <utility>

#include "common/base/text.h"

namespace sepset {

Catalogue::Catalogue(std::span<const v1::DescribeResponse> agents) : agent_starts_{0} {
  for (const auto& agent : agents) {
    agent_starts_.push_back(agent_starts_.back() + agent.variables_size());
  }
  all_.reserve(agent_starts_.back());  // The pointers to its copies must stay valid.

  std::vector<Vocabulary::Entry> entries;
  std::vector<bool> has_table;
  absl::flat_hash_map<std::string_view, VariableId> shared;
  for (int agent = 0; agent < agents.size(); ++agent) {
    for (VariableId local = 0; local < agents[agent].variables_size(); ++local) {
      const v1::DescribeResponse::Variable& variable = agents[agent].variables(local);
      VariableId id = entries.size();
      if (variable.shared()) id = shared.try_emplace(variable.name(), id).first->second;
      Copy& copy = all_.emplace_back();
      copy.name = variable.name();
      copy.agent = agents[agent].agent();
      copy.states.assign(variable.states().begin(), variable.states().end());
      copy.id = id;
      copy.agent_index = agent;
      copy.local_id = local;
      copy.undecided = variable.undecided();
      if (id == entries.size()) {
        entries.push_back({.name = copy.name});
        copies_.emplace_back();
        homes_.push_back(&copy);
        has_table.push_back(false);
      }
      entries[id].holders.push_back(copy.agent);
      copies_[id].push_back(&copy);
      if (!variable.table_counts()) continue;
      homes_[id] = &copy;
      has_table[id] = true;
    }
  }
  for (const Copy* home : homes_) entries[home->id].states = home->states;
  vocabulary_ = Vocabulary(std::move(entries));

  for (Copy& copy : all_) {
    const Copies& copies = copies_[copy.id];
    copy.event = !has_table[copy.id];
    if (agents.size() == 1) {
      copy.label = copy.name;
    } else {
      copy.label = copy.event ? copy.agent + '/' + copy.name : vocabulary_.Label(copy.id);
    }
    if (copy.event || &copy == copies.front()) {
      distinct_.push_back(copy.event ? &copy : homes_[copy.id]);
    }
  }
}

std::span<const Catalogue::Copy> Catalogue::at_agent(int agent) const {
  return all().subspan(agent_starts_[agent], agent_starts_[agent + 1] - agent_starts_[agent]);
}

bool Catalogue::NamesOneCopy(std::string_view name, const Copy& copy) const {
  return copy.event && name.find('/') != name.npos && Fold(name) != Fold(copy.name);
}

absl::StatusOr<const Catalogue::Copy*> Catalogue::Find(std::string_view name) const {
  SEPSET_ASSIGN_OR_RETURN(const VariableId id, vocabulary_.Find(name));
  if (!NamesOneCopy(name, home(id))) return homes_[id];
  const Copies& copies = copies_[id];
  const std::string_view agent = name.substr(0, name.find('/'));
  const auto exact = std::ranges::find(copies, agent, &Copy::agent);
  if (exact != copies.end()) return *exact;
  // The vocabulary has matched the agent's name, so one of them fits.
  return *std::ranges::find(copies, Fold(agent),
                            [](const Copy* copy) { return Fold(copy->agent); });
}

void Catalogue::AddCopiesMeant(const Copy& found, std::string_view name, bool every_copy,
                               Copies& selected) const {
  if (found.event ? NamesOneCopy(name, found) : !every_copy) return selected.push_back(&found);
  // An event is left to the agents that decide it, if any do.
  const Copies& copies = copies_[found.id];
  const bool none_decides = std::ranges::all_of(copies, &Copy::undecided);
  std::ranges::copy_if(copies, std::back_inserter(selected),
                       [&](const Copy* copy) { return none_decides || !copy->undecided; });
}

absl::StatusOr<Catalogue::Copies> Catalogue::Select(const Query& query) const {
  Copies selected;
  if (!query.report_variables) return selected;
  const bool every_copy = query.layout == Query::Layout::kEveryCopy;
  if (query.variables.empty()) {
    if (every_copy) {
      for (const Copy& copy : all_) selected.push_back(&copy);
    } else {
      selected = distinct_;
    }
    std::erase_if(selected, [](const Copy* copy) { return copy->undecided; });
    if (query.layout == Query::Layout::kByAgent) std::ranges::sort(selected);
    return selected;
  }
  for (const std::string& name : query.variables) {
    SEPSET_ASSIGN_OR_RETURN(const Copy* const found, Find(name));
    AddCopiesMeant(*found, name, every_copy, selected);
  }
  if (selected.size() == 1) return selected;
  absl::flat_hash_set<const Copy*> seen;
  std::erase_if(selected, [&](const Copy* copy) { return !seen.insert(copy).second; });
  if (query.layout != Query::Layout::kAsNamed) {
    std::ranges::stable_sort(selected, {}, &Copy::agent_index);
  }
  return selected;
}

}  // namespace sepset
