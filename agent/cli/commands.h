// The subcommands of sepset-agent, each in the file of its name.
#pragma once

#include "common/cli/command_line.h"

namespace sepset {

Command InitCommand();
Command CheckCommand();
Command ServeCommand();
Command ObserveCommand();
Command RetractCommand();
Command QueryCommand();
Command WatchCommand();
Command StatusCommand();
Command AuditCommand();

}  // namespace sepset
