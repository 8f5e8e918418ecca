#include "agent/cli/commands.h"

int main(int argc, char** argv) {
  using namespace sepset;
  return RunCommandLine(
      "sepset-agent",
      "Runs one vendor's agent, which keeps its model private, and lets the vendor use it.",
      {InitCommand(), CheckCommand(), ServeCommand(), ObserveCommand(), RetractCommand(),
       QueryCommand(), WatchCommand(), RankCommand(), NextTestCommand(), StatusCommand(),
       AuditCommand(), RenewCommand()},
      argc, argv);
}
