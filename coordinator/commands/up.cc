#include "common/base/text.h"
#include "common/cli/json.h"
#include "coordinator/cluster/agent_configs.h"
#include "coordinator/cluster/up_down.h"
#include "coordinator/commands/commands.h"
#include "coordinator/commands/note.h"
#include "coordinator/commands/system_flags.h"

namespace sepset {
namespace {

struct UpFlags {
  std::string file;
  int threads = 0;
  bool json = false;
};

absl::Status Up(const UpFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const Topology system, ReadStandingSystem(flags.file));
  SEPSET_ASSIGN_OR_RETURN(const std::filesystem::path folder,
                          BringUp(system, flags.file, flags.threads, PrintNote));
  if (flags.json) {
    const auto addresses = [&](const Topology::Agent& agent) {
      return fmt::format(R"({}: {{"control": {}, "owner": {}}})", JsonString(agent.name),
                         JsonString(AddressIn(folder, agent.name, kControlSocket)),
                         JsonString(AddressIn(folder, agent.name, kOwnerSocket)));
    };
    Print(fmt::format("{{\"folder\": {}, \"sensing\": {}, \"agents\": {{{}}}}}\n",
                      JsonString(folder.string()), system.sensing.has_value(),
                      JsonList(system.agents, addresses)));
    return absl::OkStatus();
  }
  Print(fmt::format("{} up, with configs and logs in {}.\nNext: sepset compile {}\n",
                    Counted(system.agents.size(), "agent"), folder.string(), flags.file));
  return absl::OkStatus();
}

}  // namespace

Command UpCommand() {
  auto flags = std::make_shared<UpFlags>();
  return {.name = "up",
          .summary = "Start a daemon for each model, and leave them running",
          .examples = {"sepset up system.yaml"},
          .options = {{.name = "FILE",
                       .target = &flags->file,
                       .help = "A system file, or one model",
                       .required = true},
                      {"--threads", &flags->threads, "Threads for each (default: every core)"},
                      {"--json", &flags->json, "Print the folder and the sockets as JSON"}},
          .run = [flags] { return Up(*flags); }};
}

}  // namespace sepset
