#include "agent/compile/placeholders.h"

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "common/model/moral_graph.h"

namespace sepset {
namespace {

// For a variable that no link shares, so that its table here is the only one.
bool IsUnownedPlaceholder(const Neighbourhood& neighbourhood, VariableId variable) {
  const Variable& copy = neighbourhood.model().variables[variable];
  return NamedTableOwner(neighbourhood, variable) == nullptr && IsUniform(copy) &&
         copy.states.size() > 1;
}

// Asks `is_placeholder` about each variable that the config shares and a link omits.
absl::StatusOr<std::vector<VariableId>> CheckOmittedVariables(
    const Neighbourhood& neighbourhood, absl::FunctionRef<bool(VariableId)> is_placeholder) {
  std::vector<VariableId> unlinked;
  VariableIds ids;
  std::vector<VariableId> shared_with;
  for (const auto& [neighbour, names] : neighbourhood.options().policy.shared) {
    const int link = neighbourhood.LinkTo(neighbour);
    for (const std::string& name : names) {
      if (link != kNoLink && neighbourhood.link(link).Shares(name)) continue;
      if (ids.empty()) {
        ids = IdsByName(neighbourhood.model());
        shared_with = ConnectedSources(neighbourhood.model(), neighbourhood.shared());
      }
      const VariableId variable = ids.at(name);
      if (!is_placeholder(variable)) continue;
      if (link == kNoLink || shared_with[variable] >= 0) {
        return UnfilledPlaceholder(neighbourhood, variable);
      }
      unlinked.push_back(variable);
    }
  }
  return unlinked;
}

}  // namespace

absl::StatusOr<std::vector<VariableId>> CheckPlaceholders(const Neighbourhood& neighbourhood,
                                                          const TableClaims& claims) {
  return CheckOmittedVariables(neighbourhood, [&](VariableId variable) {
    const TableClaims::Claim* claim = claims.Find(variable);
    return claim != nullptr ? claim->real.empty() : IsUnownedPlaceholder(neighbourhood, variable);
  });
}

absl::StatusOr<std::vector<VariableId>> RecheckPlaceholders(const Neighbourhood& neighbourhood,
                                                            std::span<const VariableId> accepted) {
  return CheckOmittedVariables(neighbourhood, [&](VariableId variable) {
    return neighbourhood.links_of(variable).empty() && !absl::c_linear_search(accepted, variable) &&
           IsUnownedPlaceholder(neighbourhood, variable);
  });
}

absl::Status CheckOwnedNames(const Neighbourhood& neighbourhood) {
  if (neighbourhood.configuration().owners().empty()) return absl::OkStatus();
  absl::flat_hash_set<std::string_view> allowed;
  for (const auto& [neighbour, names] : neighbourhood.options().policy.shared) {
    allowed.insert(names.begin(), names.end());
  }
  for (const auto& [variable, owner] : neighbourhood.configuration().owners()) {
    if (allowed.contains(variable)) continue;
    return InvalidArgument("`owners:` names {}, which {}'s config shares with nobody", variable,
                           neighbourhood.name());
  }
  return absl::OkStatus();
}

absl::Status UnfilledPlaceholder(const Neighbourhood& neighbourhood, VariableId variable) {
  const std::string& name = neighbourhood.model().variables[variable].name;
  std::vector<std::string> expected;
  for (const auto& [neighbour, names] : neighbourhood.options().policy.shared) {
    const int link = neighbourhood.LinkTo(neighbour);
    const bool linked = link != kNoLink && neighbourhood.link(link).Shares(variable);
    if (!linked && absl::c_linear_search(names, name)) expected.push_back(neighbour);
  }
  return FailedPrecondition(
      "{0} has only a uniform placeholder for a table, and the system file does not share it with "
      "{1}; have the link share it, or if it really is uniform, have the system file say `owners: "
      "{{{0}: {2}}}`",
      name, expected.empty() ? "its neighbour" : absl::StrJoin(expected, " or "),
      neighbourhood.name());
}

std::vector<VariableId> ConnectedSources(const Model& model, std::span<const VariableId> sources) {
  const Graph graph = MoralGraph(model);
  std::vector<VariableId> source_of(graph.size(), -1);
  for (const VariableId source : sources) source_of[source] = source;
  for (std::vector<VariableId> open(sources.begin(), sources.end()); !open.empty();) {
    const VariableId variable = open.back();
    open.pop_back();
    for (const Node next : graph.neighbours(variable)) {
      if (source_of[next] >= 0) continue;
      source_of[next] = source_of[variable];
      open.push_back(next);
    }
  }
  return source_of;
}

}  // namespace sepset
