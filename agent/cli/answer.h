// The flags and the formatting that `query`, `watch`, `rank` and `next-test` share.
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

// When the agent last communicated, which neighbours are stale, and which evidence is ignored.
Remarks RemarksOn(const v1::QueryResponse& response);
Remarks RemarksOn(const v1::RankTestsResponse& response);
// The most probable state of each event, and which agents' data the answer uses.
Remarks RemarksOn(const v1::Interpretation& interpretation);

// A table, or one line in the shape that `sepset run --json` prints.
std::string FormatAnswer(const std::string& agent, const v1::QueryResponse& response, bool json);

}  // namespace sepset
