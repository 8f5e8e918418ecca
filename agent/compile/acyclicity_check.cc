#include "agent/compile/acyclicity_check.h"

#include <absl/algorithm/container.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace sepset {

AcyclicityCheck::AcyclicityCheck(const Neighbourhood& neighbourhood,
                                 std::vector<bool> uses_own_table)
    : neighbourhood_(neighbourhood),
      uses_own_table_(std::move(uses_own_table)),
      nodes_(uses_own_table_.size()),
      links_(neighbourhood.size()),
      changed_links_(neighbourhood.LinksBut(kNoLink)) {
  for (VariableId child = 0; child < nodes_.size(); ++child) {
    nodes_[child].links_with_children = static_cast<int>(neighbourhood.links_of(child).size());
    if (!uses_own_table_[child]) continue;
    for (const VariableId parent : neighbourhood.model().variables[child].parents) {
      nodes_[parent].children.push_back(child);
      ++nodes_[parent].unmarked_children;
      ++nodes_[child].unmarked_parents;
    }
  }
  std::vector<VariableId> all(nodes_.size());
  std::iota(all.begin(), all.end(), 0);
  MarkFrom(std::move(all));
}

void AcyclicityCheck::MarkFrom(std::vector<VariableId> candidates) {
  while (!candidates.empty()) {
    const VariableId variable = candidates.back();
    candidates.pop_back();
    Marking& node = nodes_[variable];
    node.parentless |= uses_own_table_[variable] && node.unmarked_parents == 0;
    NoteProgress(variable);
    const bool childless = node.unmarked_children == 0 && node.links_with_children == 0;
    if (node.marked || !(node.parentless || childless)) continue;

    node.marked = true;
    for (const VariableId child : node.children) {
      if (--nodes_[child].unmarked_parents == 0) candidates.push_back(child);
    }
    if (!uses_own_table_[variable]) continue;
    for (const VariableId parent : neighbourhood_.model().variables[variable].parents) {
      if (--nodes_[parent].unmarked_children == 0) candidates.push_back(parent);
    }
  }
}

// A mark changes when a node becomes childless here and beyond all its links but one, then
// beyond that one too, and when it becomes parentless.
void AcyclicityCheck::NoteProgress(VariableId variable) {
  Marking& node = nodes_[variable];
  const int childless = node.unmarked_children > 0 ? 0 : std::max(0, 2 - node.links_with_children);
  const int progress = node.parentless ? 3 : childless;
  if (std::exchange(node.progress, progress) == progress) return;
  for (const int link : neighbourhood_.links_of(variable)) {
    links_[link].changed.push_back(variable);
    changed_links_.push_back(link);
  }
}

std::vector<int> AcyclicityCheck::TakeChangedLinks() {
  std::vector<int> links = std::exchange(changed_links_, {});
  std::ranges::sort(links);
  links.erase(std::unique(links.begin(), links.end()), links.end());
  // A call that carried no new mark would still reveal that something private had changed here.
  if (std::exchange(started_, true)) std::erase_if(links, [&](int link) { return !HasNews(link); });
  return links;
}

AcyclicityCheck::Mark AcyclicityCheck::MarkFor(int link, VariableId variable) const {
  const Marking& node = nodes_[variable];
  if (node.parentless) return Mark::kParentless;
  const int over_this_link = childless_beyond_.contains({link, variable}) ? 0 : 1;
  const bool childless = node.unmarked_children == 0 && node.links_with_children == over_this_link;
  return childless ? Mark::kChildless : Mark::kNone;
}

bool AcyclicityCheck::HasNews(int link) {
  LinkMarks& marks = links_[link];
  for (; !marks.changed.empty(); marks.changed.pop_back()) {
    const VariableId variable = marks.changed.back();
    if (MarkFor(link, variable) > marks.known[variable]) return true;
  }
  return false;
}

// Marks are made only now, and sorted, since the order in which they arose is private.
v1::Marks AcyclicityCheck::MakeMessage(int link) {
  LinkMarks& marks = links_[link];
  for (const VariableId variable : std::exchange(marks.changed, {})) {
    const Mark mark = MarkFor(link, variable);
    if (mark <= marks.known[variable]) continue;
    marks.known[variable] = mark;
    marks.made.emplace_back(variable, mark);
  }
  v1::Marks side;
  side.set_made(marks.made.size());
  side.set_heard(marks.heard);
  for (const auto& [variable, mark] : std::span(marks.made).subspan(marks.delivered)) {
    *(mark == Mark::kParentless ? side.add_parentless() : side.add_childless()) =
        neighbourhood_.model().variables[variable].name;
  }
  absl::c_sort(*side.mutable_parentless());
  absl::c_sort(*side.mutable_childless());
  return side;
}

absl::Status AcyclicityCheck::Receive(int link, const v1::Marks& theirs) {
  LinkMarks& marks = links_[link];
  marks.heard = std::max(marks.heard, theirs.made());
  marks.delivered = std::clamp<size_t>(theirs.heard(), marks.delivered, marks.made.size());
  std::vector<VariableId> candidates;
  for (const std::string& name : theirs.parentless()) {
    candidates.push_back(neighbourhood_.link(link).Id(name));
    nodes_[candidates.back()].parentless = true;
    marks.known[candidates.back()] = Mark::kParentless;
  }
  for (const std::string& name : theirs.childless()) {
    candidates.push_back(neighbourhood_.link(link).Id(name));
    if (childless_beyond_.emplace(link, candidates.back()).second) {
      --nodes_[candidates.back()].links_with_children;
    }
  }
  MarkFrom(std::move(candidates));
  return absl::OkStatus();
}

std::vector<std::string> AcyclicityCheck::UnmarkedSharedVariables() const {
  std::vector<std::string> names;
  for (const VariableId variable : neighbourhood_.shared()) {
    if (!nodes_[variable].marked) names.push_back(neighbourhood_.model().variables[variable].name);
  }
  return names;
}

}  // namespace sepset
