#include "coordinator/commands/commands.h"

int main(int argc, char** argv) {
  using namespace sepset;
  return RunCommandLine("sepset",
                        "Private, distributed inference in multiply sectioned Bayesian networks.",
                        {
                            RunCommand(),
                            TriangulateCommand(),
                            SplitCommand(),
                            LinkCommand(),
                            DrawCommand(),
                            InitCommand(),
                            UpCommand(),
                            CheckCommand(),
                            CompileCommand(),
                            CommunicateCommand(),
                            StatusCommand(),
                            DownCommand(),
                        },
                        argc, argv);
}
