#include "coordinator/fleet/communicate.h"

#include "common/base/text.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/evidence_trouble.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {
namespace {

struct CommunicateFlags : SystemFlags {
  bool mpe = false;
  uint64_t batch = 0;
};

absl::Status Communicate(const CommunicateFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<Fleet> fleet, flags.Attach());
  SEPSET_ASSIGN_OR_RETURN(const RootedTree tree, RootHypertree(fleet->system()));
  Progress progress;
  progress.Set("communicating");
  EvidenceTrouble trouble;
  if (flags.batch == 0) {
    SEPSET_ASSIGN_OR_RETURN(trouble, CommunicateLive(*fleet, tree, flags.mpe));
  } else {
    SEPSET_RETURN_IF_ERROR(CommunicateBatch(*fleet, tree, flags.batch, flags.mpe));
  }
  progress.Clear();
  SEPSET_RETURN_IF_ERROR(ReportTrouble(trouble));
  Print(fmt::format("{} communicated.\n", Counted(fleet->size(), "agent")));
  return absl::OkStatus();
}

}  // namespace

Command CommunicateCommand() {
  auto flags = std::make_shared<CommunicateFlags>();
  return {.name = "communicate",
          .summary = "Have running agents exchange beliefs, so that each reflects all evidence",
          .examples = {"sepset communicate system.yaml", "sepset communicate system.yaml --mpe"},
          .options = flags->Options(
              {{"--mpe", &flags->mpe, "Also agree on the most probable explanation"},
               {"--batch", &flags->batch,
                "Of the cases that each owner has loaded under this number, not the live evidence",
                "N"}}),
          .run = [flags] { return Communicate(*flags); }};
}

}  // namespace sepset
