// Declares a program's subcommands, so that only one file need include the parser.
//
//   Command QueryCommand() {
//     auto flags = std::make_shared<Flags>();
//     return {.name = "query",
//             .summary = "Print posteriors",
//             .examples = {"sepset-agent query flow --json"},
//             .options = {{"VAR", &flags->names, "The variables"},
//                         {"--json", &flags->json, "Print JSON"}},
//             .run = [flags] { return Query(*flags); }};
//   }
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sepset {

struct Option {
  // "--json" or "-o,--output"; without a dash, such as "FILE", a positional argument.
  std::string name;
  // Keeps its value if the option is not given. A bool makes a flag. A vector makes an option that
  // may be repeated, with exactly one value each time, or a positional that takes all the rest.
  // Text arrives untouched. Numbers and durations (30s, 1m30s, or plain seconds) are never
  // negative.
  std::variant<bool*, std::string*, std::vector<std::string>*, int*, uint64_t*, double*,
               absl::Duration*>
      target;
  std::string help;
  std::string value_name;            // Stands for the value in the help, such as "VAR=STATE".
  std::vector<std::string> choices;  // If any, the values that a string may take.
  bool required = false;
};

struct Command {
  std::string name;
  std::string summary;
  // Whole command lines. The first also appears in the program's own help.
  std::vector<std::string> examples;
  std::vector<Option> options;
  std::function<absl::Status()> run;
};

inline constexpr int kExitFailure = 1;
inline constexpr int kExitUsage = 2;

// Runs the command that the arguments name, and returns the exit status. A failure goes to standard
// error as "program: message"; one without a message has been reported already.
int RunCommandLine(std::string_view program, std::string_view description,
                   const std::vector<Command>& commands, int argc, const char* const* argv);

// Writes to standard output at once. RunCommandLine reports a failure.
void Print(std::string_view text);

std::string_view Version();

}  // namespace sepset
