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
  // Appends the text of a batch's case, given its index there and its number in the stream, which
  // starts at 1. Called on several threads.
  using Format = std::function<void(int index, int64_t number, std::string& text)>;

  // Gives the next batch, which is empty at the end.
  std::function<absl::StatusOr<Cases>()> read;
  // Called on several threads.
  std::function<absl::StatusOr<Format>(Cases cases)> answer;
  // Takes a page of text, and the number of cases done with it.
  std::function<absl::Status(std::string_view text, int64_t done)> write;
  // The most cases on a page. The text of a whole batch may be far too large for the cache.
  int page_cases = 1;
};

// Runs with up to `ways` batches being answered at a time. It stops at the first failure, when all
// that comes before it has been written.
absl::Status RunCaseStream(const CaseStream& stream, int ways);

}  // namespace sepset
