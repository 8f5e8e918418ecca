// Whose table counts. Every copy of a shared variable comes with a table, and exactly one may
// count: that of the copy with all the parents, where a uniform table gives way to a real one.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "agent/compile/d_sepset_check.h"
#include "agent/links/neighbourhood.h"

namespace sepset {

// Probabilities that differ by no more than this are taken as equal.
inline constexpr double kTableTolerance = 1e-6;

// Whether its table is that of a placeholder.
bool IsUniform(const Variable& variable);
// The agent that `owners:` names for a variable, or null.
const std::string* NamedTableOwner(const Neighbourhood& neighbourhood, VariableId variable);
// Whether a shared variable has a real table here, with parents that no one link shares. No honest
// neighbour can have a rival for such a table.
bool HasHiddenTable(const Neighbourhood& neighbourhood, VariableId id);

// Fails if `owners:` sets aside a real table of this agent's without its vendor's consent.
absl::Status CheckOwnerOverrides(const Neighbourhood& neighbourhood);

// A step of Gossip. Every holder of a variable ends with the same claims, and so the same owner.
class TableClaims {
 public:
  using Request = v1::ShareClaimsRequest;
  using Response = v1::ShareClaimsResponse;

  // The copies of a variable that `owners:` leaves open. Each agent is the first by name, or "".
  struct Claim {
    std::string real;         // Has all the parents, and a table that is not uniform.
    std::string placeholder;  // Has all the parents, and a uniform table.
    std::string partial;      // Lacks a parent, and has a table that is not uniform.
    bool real_here = false;
    std::vector<int> real_beyond;  // Links, in ascending order.
  };

  TableClaims(const Neighbourhood& neighbourhood, const DSepsetCheck& parents);

  v1::Claims MakeMessage(int link) const;
  absl::Status Receive(int link, const v1::Claims& theirs);

  // Null for a variable that `owners:` settles.
  const Claim* Find(VariableId variable) const;
  // The variables with a real table both here and at another agent.
  std::vector<VariableId> Tied() const;
  // For each variable of the model, whether this agent's table counts.
  absl::StatusOr<std::vector<bool>> Decide() const;

 private:
  absl::StatusOr<std::string> TableOwner(VariableId variable) const;

  const Neighbourhood& neighbourhood_;
  absl::flat_hash_map<VariableId, Claim> claims_;
};

}  // namespace sepset
