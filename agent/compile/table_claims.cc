#include "agent/compile/table_claims.h"

#include <absl/algorithm/container.h>

#include <cmath>

namespace sepset {
namespace {

void KeepFirst(std::string& kept, const std::string& heard) {
  if (!heard.empty() && (kept.empty() || heard < kept)) kept = heard;
}

}  // namespace

bool IsUniform(const Variable& variable) {
  return !variable.table.empty() && absl::c_all_of(variable.table, [&](double probability) {
    return std::abs(probability - 1.0 / variable.states.size()) <= kTableTolerance;
  });
}

const std::string* NamedTableOwner(const Neighbourhood& neighbourhood, VariableId variable) {
  const auto& owners = neighbourhood.configuration().owners();
  const auto owner = owners.find(neighbourhood.model().variables[variable].name);
  return owner == owners.end() ? nullptr : &owner->second;
}

bool HasHiddenTable(const Neighbourhood& neighbourhood, VariableId id) {
  const Variable& variable = neighbourhood.model().variables[id];
  return !IsUniform(variable) && absl::c_none_of(neighbourhood.links_of(id), [&](int link) {
    return absl::c_all_of(variable.parents, [&](VariableId parent) {
      return neighbourhood.link(link).Shares(parent);
    });
  });
}

absl::Status CheckOwnerOverrides(const Neighbourhood& neighbourhood) {
  if (neighbourhood.options().policy.consent.owner_overrides) return absl::OkStatus();
  for (const VariableId id : neighbourhood.shared()) {
    const Variable& variable = neighbourhood.model().variables[id];
    const std::string* owner = NamedTableOwner(neighbourhood, id);
    if (owner == nullptr || *owner == neighbourhood.name() || IsUniform(variable)) continue;
    return PermissionDenied(
        "`owners:` sets aside {0}'s table for {1}, which needs the consent `owner_overrides` in "
        "{0}'s config",
        neighbourhood.name(), variable.name);
  }
  return absl::OkStatus();
}

TableClaims::TableClaims(const Neighbourhood& neighbourhood, const DSepsetCheck& parents)
    : neighbourhood_(neighbourhood) {
  for (const VariableId variable : neighbourhood.shared()) {
    if (NamedTableOwner(neighbourhood, variable) != nullptr) continue;
    Claim& claim = claims_[variable];
    const bool uniform = IsUniform(neighbourhood.model().variables[variable]);
    if (parents.HasAllParents(variable)) {
      (uniform ? claim.placeholder : claim.real) = neighbourhood.name();
      claim.real_here = !uniform;
    } else if (!uniform) {
      claim.partial = neighbourhood.name();
    }
  }
}

const TableClaims::Claim* TableClaims::Find(VariableId variable) const {
  const auto claim = claims_.find(variable);
  return claim == claims_.end() ? nullptr : &claim->second;
}

v1::Claims TableClaims::MakeMessage(int link) const {
  v1::Claims side;
  for (const VariableId variable : neighbourhood_.link(link).shared()) {
    const Claim* claim = Find(variable);
    if (claim == nullptr) continue;
    v1::Claims::Claim& told = *side.add_claims();
    told.set_variable(neighbourhood_.model().variables[variable].name);
    told.set_real(claim->real);
    told.set_real_on_this_side(
        claim->real_here ||
        absl::c_any_of(claim->real_beyond, [&](int other) { return other != link; }));
    // A real claim decides the matter, so the others need not be revealed.
    if (!claim->real.empty()) continue;
    told.set_placeholder(claim->placeholder);
    told.set_partial(claim->partial);
  }
  return side;
}

absl::Status TableClaims::Receive(int link, const v1::Claims& theirs) {
  for (const v1::Claims::Claim& heard : theirs.claims()) {
    const auto found = claims_.find(neighbourhood_.link(link).Id(heard.variable()));
    if (found == claims_.end()) {
      return InvalidArgument("{} and {} were given different `owners:` for {}",
                             neighbourhood_.name(), neighbourhood_.link(link).neighbour(),
                             heard.variable());
    }
    Claim& claim = found->second;
    KeepFirst(claim.real, heard.real());
    KeepFirst(claim.placeholder, heard.placeholder());
    KeepFirst(claim.partial, heard.partial());
    if (heard.real_on_this_side() && !absl::c_binary_search(claim.real_beyond, link)) {
      claim.real_beyond.insert(absl::c_lower_bound(claim.real_beyond, link), link);
    }
  }
  return absl::OkStatus();
}

std::vector<VariableId> TableClaims::Tied() const {
  std::vector<VariableId> tied;
  for (const VariableId variable : neighbourhood_.shared()) {
    const Claim* claim = Find(variable);
    if (claim != nullptr && claim->real_here && !claim->real_beyond.empty())
      tied.push_back(variable);
  }
  return tied;
}

absl::StatusOr<std::string> TableClaims::TableOwner(VariableId variable) const {
  if (const std::string* named = NamedTableOwner(neighbourhood_, variable)) return *named;
  const Claim& claim = claims_.at(variable);
  const std::string& name = neighbourhood_.model().variables[variable].name;
  if (!claim.real.empty()) return claim.real;
  if (claim.placeholder.empty()) {
    std::string holders = neighbourhood_.name();
    for (const int link : neighbourhood_.links_of(variable)) {
      holders += ", " + neighbourhood_.link(link).neighbour();
    }
    return InvalidArgument(
        "the copies of {0} have different parents, and none has them all (it is held by {1}); say "
        "whose table counts with `owners: {{{0}: AGENT}}`",
        name, holders);
  }
  if (claim.partial.empty()) return claim.placeholder;
  return InvalidArgument(
      "{1} has all the parents of {0} but a uniform table, and {2} has a real table with fewer "
      "parents; say whose counts with `owners: {{{0}: AGENT}}`",
      name, claim.placeholder, claim.partial);
}

absl::StatusOr<std::vector<bool>> TableClaims::Decide() const {
  std::vector<bool> counts(neighbourhood_.model().variables.size(), true);
  for (const VariableId variable : neighbourhood_.shared()) {
    SEPSET_ASSIGN_OR_RETURN(const std::string owner, TableOwner(variable));
    counts[variable] = owner == neighbourhood_.name();
    if (!counts[variable] && Find(variable) != nullptr &&
        HasHiddenTable(neighbourhood_, variable)) {
      return PermissionDenied(
          "{} claims the table of {} without having the parents that it has at {}", owner,
          neighbourhood_.model().variables[variable].name, neighbourhood_.name());
    }
  }
  return counts;
}

}  // namespace sepset
