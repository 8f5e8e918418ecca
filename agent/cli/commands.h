// The subcommands of sepset-agent.
#pragma once

#include "common/cli/command_line.h"

namespace sepset {

Command InitCommand();
Command CheckCommand();
Command RenewCommand();
Command ServeCommand();
Command ObserveCommand();
Command RetractCommand();
Command QueryCommand();
Command WatchCommand();
Command RankCommand();
Command NextTestCommand();
Command StatusCommand();
Command AuditCommand();

}  // namespace sepset
