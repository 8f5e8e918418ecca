// Cases stream in and results stream out, in order, with several batches under way in between.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/model/evidence.h"

namespace sepset {

struct CaseStream {
  // Gives the next batch, which is empty at the end.
  std::function<absl::StatusOr<Cases>()> read;
  // Appends a batch's text, given how many cases came before it. Called on several threads.
  std::function<absl::Status(const Cases& cases, int64_t first, std::string& text)> answer;
  // Takes a batch's text, and the number of cases done with it.
  std::function<absl::Status(std::string_view text, int64_t done)> write;
};

// Runs with up to `ways` batches being answered at a time. It stops at the first failure, when all
// that comes before it has been written.
absl::Status RunCaseStream(const CaseStream& stream, int ways);

}  // namespace sepset
