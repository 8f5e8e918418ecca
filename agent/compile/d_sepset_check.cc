#include "agent/compile/d_sepset_check.h"

#include <absl/algorithm/container.h>

namespace sepset {

DSepsetCheck::DSepsetCheck(const Neighbourhood& neighbourhood) : neighbourhood_(neighbourhood) {
  for (const VariableId variable : neighbourhood.shared()) {
    families_[variable].parents = neighbourhood.model().variables[variable].parents;
  }
}

bool DSepsetCheck::HasOtherParents(const Family& family, int link) const {
  if (family.others_beyond != kNoLink && family.others_beyond != link) return true;
  return absl::c_any_of(
      family.parents, [&](VariableId parent) { return !neighbourhood_.link(link).Shares(parent); });
}

v1::Parents DSepsetCheck::MakeMessage(int link) const {
  const Model& model = neighbourhood_.model();
  const Link& ends = neighbourhood_.link(link);
  v1::Parents side;
  for (const VariableId variable : ends.shared()) {
    const Family& family = families_.at(variable);
    const bool others = HasOtherParents(family, link);
    if (family.parents.empty() && !others) continue;

    v1::Parents::Family& told = *side.add_families();
    told.set_variable(model.variables[variable].name);
    told.set_other_parents(others);
    for (const VariableId parent : family.parents) {
      if (ends.Shares(parent)) told.add_parents(model.variables[parent].name);
    }
    absl::c_sort(*told.mutable_parents());
  }
  return side;
}

absl::Status DSepsetCheck::Receive(int link, const v1::Parents& theirs) {
  const Link& ends = neighbourhood_.link(link);
  for (const v1::Parents::Family& heard : theirs.families()) {
    Family& family = families_.at(ends.Id(heard.variable()));
    for (const std::string& name : heard.parents()) {
      const VariableId parent = ends.Id(name);
      if (!absl::c_linear_search(family.parents, parent)) family.parents.push_back(parent);
    }
    if (!heard.other_parents()) continue;
    if (HasOtherParents(family, link)) {
      return InvalidArgument(
          "the link between {} and {} is no d-sepset: {} has parents on both sides that the link "
          "does not share; one agent must hold all the parents of a shared variable",
          ends.neighbour(), neighbourhood_.name(), heard.variable());
    }
    family.others_beyond = link;
  }
  return absl::OkStatus();
}

bool DSepsetCheck::HasAllParents(VariableId variable) const {
  const Family& family = families_.at(variable);
  return family.others_beyond == kNoLink &&
         family.parents.size() == neighbourhood_.model().variables[variable].parents.size();
}

}  // namespace sepset
