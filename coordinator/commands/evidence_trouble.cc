#include "coordinator/commands/evidence_trouble.h"

#include "common/base/text.h"

namespace sepset {

absl::Status ReportTrouble(const EvidenceTrouble& trouble) {
  for (const std::string& agent : trouble.ignoring) {
    fmt::print(stderr,
               "{} ignores stored evidence that does not fit its model, so every answer is stale; "
               "`sepset-agent status` there names it.\n",
               Printable(agent));
  }
  if (!trouble.impossible) return absl::OkStatus();
  return FailedPrecondition(
      "the evidence is impossible: the agents have communicated, but their observations contradict "
      "each other; `sepset-agent status` shows each owner which of its own are involved");
}

}  // namespace sepset
