// The subcommands of `sepset`. Each has a file of its own.
#pragma once

#include "common/cli/command_line.h"

namespace sepset {

Command RunCommand();
Command TriangulateCommand();
Command SplitCommand();
Command LinkCommand();
Command DrawCommand();
Command InitCommand();
Command UpCommand();
Command CheckCommand();
Command CompileCommand();
Command CommunicateCommand();
Command StatusCommand();
Command DownCommand();

}  // namespace sepset
