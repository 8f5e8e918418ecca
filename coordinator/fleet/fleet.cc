#include "coordinator/fleet/fleet.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

namespace sepset {

absl::Status Fleet::Combine(const std::vector<absl::Status>& failures) {
  constexpr size_t kMaxFailuresShown = 10;
  if (failures.empty()) return absl::OkStatus();
  std::vector<std::string> lines;
  for (const absl::Status& failure : failures) {
    if (absl::c_linear_search(lines, MessageOf(failure))) continue;
    if (lines.size() == kMaxFailuresShown) {
      lines.emplace_back("and more");
      break;
    }
    lines.push_back(MessageOf(failure));
  }
  return {failures.front().code(), absl::StrJoin(lines, "\n")};
}

}  // namespace sepset
