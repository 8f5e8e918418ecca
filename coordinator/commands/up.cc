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

Json ClusterJson(const Topology& system, const std::filesystem::path& folder) {
  Json agents = Json::object();
  for (const Topology::Agent& agent : system.agents) {
    AddMember(agents, agent.name,
              {{"control", AddressIn(folder, agent.name, kControlSocket)},
               {"owner", AddressIn(folder, agent.name, kOwnerSocket)}});
  }
  return {{"folder", folder.string()},
          {"sensing", system.sensing.has_value()},
          {"agents", std::move(agents)}};
}

absl::Status Up(const UpFlags& flags) {
  SEPSET_ASSIGN_OR_RETURN(const Topology system, ReadStandingSystem(flags.file));
  SEPSET_ASSIGN_OR_RETURN(const std::filesystem::path folder,
                          StartCluster(system, flags.file, flags.threads, PrintNote));
  if (flags.json) {
    Print(JsonLine(ClusterJson(system, folder)));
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
