// The d-sepset condition: for each shared variable, one agent holds all its parents. That is so
// exactly when no link has parents that it does not share on both of its sides.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "agent/links/neighbourhood.h"

namespace sepset {

// A step of Gossip.
class DSepsetCheck {
 public:
  using Request = v1::ShareParentsRequest;
  using Response = v1::ShareParentsResponse;

  explicit DSepsetCheck(const Neighbourhood& neighbourhood);

  v1::Parents MakeMessage(int link) const;
  absl::Status Receive(int link, const v1::Parents& theirs);

  // Whether this agent's copy of a shared variable has every parent that any copy has.
  bool HasAllParents(VariableId variable) const;
  // Whether a link shares every parent that any copy on this side of it has.
  bool SharesAllParents(int link, VariableId variable) const {
    return !HasOtherParents(families_.at(variable), link);
  }

 private:
  struct Family {
    std::vector<VariableId> parents;  // Of any copy, as far as this agent holds them.
    int others_beyond = kNoLink;      // The link beyond which it has parents that we lack.
  };

  bool HasOtherParents(const Family& family, int link) const;

  const Neighbourhood& neighbourhood_;
  absl::flat_hash_map<VariableId, Family> families_;
};

}  // namespace sepset
