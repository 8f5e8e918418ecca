// What the commands that print answers share.
#pragma once

#include <string>
#include <vector>

#include "agent/cli/owner_client.h"
#include "common/cli/answer_format.h"
#include "sepset/v1/owner.pb.h"

namespace sepset {

struct QueryFlags : ClientFlags {
  std::vector<Option> QueryOptions();
  v1::QueryRequest Request() const;

  std::vector<std::string> variables;
  bool mpe = false;
  bool json = false;
};

// How current the answer is.
Remarks RemarksOn(const v1::QueryResponse& response);
Remarks RemarksOn(const v1::RankTestsResponse& response);
// The most probable events, and whose data that rests on.
Remarks RemarksOn(const v1::Interpretation& interpretation);

// A table, or one line in the shape that `sepset run --json` prints.
std::string FormatAnswer(const std::string& agent, const v1::QueryResponse& response, bool json);

}  // namespace sepset
