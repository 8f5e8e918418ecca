// Where several copies of a variable have all its parents and a real table, the tables must be
// equal. Such a table lies wholly over the variables of the links between those copies, so the one
// that counts travels along them, and each rival compares it with its own.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "agent/compile/table_claims.h"
#include "agent/links/neighbourhood.h"

namespace sepset {

// The variable's table with parents and states in name order, and the child still fastest.
std::vector<double> TableByName(const Model& model, VariableId child);

// A step of Gossip.
class TieCheck {
 public:
  using Request = v1::ShareTiedTablesRequest;
  using Response = v1::ShareTiedTablesResponse;

  // `parents` and `claims` must outlive the check.
  TieCheck(const Neighbourhood& neighbourhood, const DSepsetCheck& parents,
           const TableClaims& claims);

  v1::TiedTables MakeMessage(int link) const;
  absl::Status Receive(int link, const v1::TiedTables& theirs);

 private:
  struct Table {
    std::vector<double> values;  // In name order.
    int from = kNoLink;
  };

  const Neighbourhood& neighbourhood_;
  const DSepsetCheck& parents_;
  const TableClaims& claims_;
  absl::flat_hash_map<VariableId, Table> tables_;
};

}  // namespace sepset
