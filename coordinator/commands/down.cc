#include "common/base/text.h"
#include "coordinator/cluster/up_down.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/note.h"

namespace sepset {
namespace {

absl::Status Down(const std::string& file) {
  SEPSET_ASSIGN_OR_RETURN(const StoppedCluster cluster, StopCluster(file, PrintNote));
  if (cluster.agents_stopped > 0 || cluster.folder_existed) {
    Print(fmt::format("Stopped {}.\nThe cluster's evidence is discarded.\n",
                      Counted(cluster.agents_stopped, "agent")));
  } else {
    Print(fmt::format("Nothing to stop: {} has no cluster in {}.\n", Printable(file),
                      Printable(cluster.folder.parent_path().string())));
  }
  return absl::OkStatus();
}

}  // namespace

Command DownCommand() {
  auto file = std::make_shared<std::string>();
  return {.name = "down",
          .summary = "Stop the daemons that `up` started, and discard their evidence",
          .examples = {"sepset down system.yaml"},
          .options = {{.name = "FILE",
                       .target = file.get(),
                       .help = "The file that `up` was given, or the folder that it named",
                       .required = true}},
          .run = [file] { return Down(*file); }};
}

}  // namespace sepset
