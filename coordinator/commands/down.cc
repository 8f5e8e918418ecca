#include "common/base/text.h"
#include "coordinator/cluster/local_cluster.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {

Command DownCommand() {
  auto file = std::make_shared<std::string>();
  return {.name = "down",
          .summary = "Stop the daemons that `up` started, and discard their evidence",
          .examples = {"sepset down system.yaml"},
          .options = {{.name = "FILE",
                       .target = file.get(),
                       .help = "The file that `up` was given",
                       .required = true}},
          .run = [file]() -> absl::Status {
            SEPSET_ASSIGN_OR_RETURN(const int stopped, LocalCluster::Down(*file));
            Print(fmt::format("Stopped {}.\n", Counted(stopped, "agent")));
            return absl::OkStatus();
          }};
}

}  // namespace sepset
