#include "common/cli/command_line.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <concepts>
#include <cstdio>
#include <cstring>
#include <new>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "common/base/status.h"
#include "common/base/text.h"

namespace sepset {
namespace {

// If a list has no fixed length, CLI11 splits an argument such as "[a,b]" into two. To prevent
// that, a positional list is declared with this length, which it need not reach.
constexpr int kLongestList = 1 << 24;

class HelpFormatter : public CLI::Formatter {
 public:
  std::string make_option_usage(const CLI::Option* option) const override {
    const std::string text = option->get_name() + (option->get_expected() > 1 ? "..." : "");
    return option->get_required() ? text : "[" + text + "]";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_option_text().empty() ? "" : " " + option->get_option_text();
  }
};

// Each Store parses `text` into `target` and returns "". If the text is not valid, it returns a
// description of what was expected.
std::string Store(const std::string& text, std::string* target) {
  *target = text;
  return "";
}

std::string Store(const std::string& text, std::vector<std::string>* target) {
  target->push_back(text);
  return "";
}

template <std::integral Whole>
std::string Store(const std::string& text, Whole* target) {
  return absl::SimpleAtoi(text, target) && *target >= 0 ? "" : "a whole number, 0 or more";
}

std::string Store(const std::string& text, double* target) {
  const bool valid = absl::SimpleAtod(text, target) && std::isfinite(*target) && *target >= 0;
  return valid ? "" : "a number, 0 or more";
}

std::string Store(const std::string& text, absl::Duration* target) {
  const bool parsed = absl::ParseDuration(text, target) || absl::ParseDuration(text + "s", target);
  return parsed && *target >= absl::ZeroDuration() ? "" : "a duration such as 500ms, 30s or 5m";
}

template <typename T>
CLI::Option* AddOption(CLI::App& app, const Option& option, T* target) {
  const auto store = [&option, target](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const bool listed = option.choices.empty() || std::ranges::count(option.choices, value) > 0;
      const std::string wanted =
          listed ? Store(value, target) : absl::StrJoin(option.choices, " or ");
      if (!wanted.empty()) {
        throw CLI::ValidationError(
            fmt::format("{} takes {}, not '{}'", option.name, wanted, value));
      }
    }
    return true;
  };
  CLI::Option* added = app.add_option(option.name, CLI::callback_t(store), option.help);
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    added->take_all()->expected(added->get_positional() ? kLongestList : 1);
  }
  if (added->get_positional()) return added;
  if (!option.value_name.empty()) return added->option_text(option.value_name);
  if (!option.choices.empty()) return added->option_text(absl::StrJoin(option.choices, "|"));
  if (std::is_same_v<T, absl::Duration>) return added->option_text("DURATION");
  return added->option_text(std::is_arithmetic_v<T> ? "N" : "TEXT");
}

CLI::Option* AddOption(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag_callback(option.name, [target] { *target = true; }, option.help);
}

void SetUpHelp(CLI::App& app, const std::vector<std::string>& examples) {
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_help_flag("-h,--help", "Print this help");
  if (!examples.empty()) app.footer("Examples:\n  " + absl::StrJoin(examples, "\n  ") + "\n");
}

std::string ProgramHelp(std::string_view program, std::string_view description,
                        const std::vector<Command>& commands) {
  CLI::App app{std::string(description), std::string(program)};
  std::vector<std::string> examples;
  for (const Command& command : commands) {
    app.add_subcommand(command.name, command.summary)->group("Commands");
    if (!command.examples.empty()) examples.push_back(command.examples.front());
  }
  SetUpHelp(app, examples);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.add_flag("--version")->description("Print the version");
  app.require_subcommand(1);
  return app.help();
}

int Fail(std::string_view program, const std::string& message, int exit_status) {
  std::fflush(stdout);
  if (message.empty()) return exit_status;
  std::vector<std::string> lines = absl::StrSplit(message, '\n');
  for (std::string& line : lines) line = Printable(line);
  std::fputs(fmt::format("{}: {}\n", program, absl::StrJoin(lines, "\n")).c_str(), stderr);
  return exit_status;
}

int Run(std::string_view program, const Command& command, int argc, const char* const* argv) {
  CLI::App app{command.summary, fmt::format("{} {}", program, command.name)};
  SetUpHelp(app, command.examples);
  for (const Option& option : command.options) {
    std::visit([&](auto* target) { AddOption(app, option, target)->required(option.required); },
               option.target);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::fputs(app.help().c_str(), stdout);
    return 0;
  } catch (const CLI::ParseError& error) {
    return Fail(program, fmt::format("{} (see `{} --help`)", error.what(), app.get_name()),
                kExitUsage);
  }
  const absl::Status status = command.run();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return Fail(program, fmt::format("cannot write the output: {}", std::strerror(errno)),
                kExitFailure);
  }
  return status.ok() ? 0 : Fail(program, MessageOf(status), kExitFailure);
}

}  // namespace

int RunCommandLine(std::string_view program, std::string_view description,
                   const std::vector<Command>& commands, int argc, const char* const* argv) {
#ifdef __GLIBC__
  // Each batch allocates and frees buffers of some megabytes. Keeping that memory in the process
  // saves the page faults of getting it from the kernel again.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
  if (argc < 2) {
    std::fputs(ProgramHelp(program, description, commands).c_str(), stderr);
    return kExitUsage;
  }
  const std::string_view name = argv[1];
  if (name == "help" && argc == 3) {
    const char* const reordered[] = {argv[0], argv[2], "--help"};
    return RunCommandLine(program, description, commands, argc, reordered);
  }
  if (name == "--help" || name == "-h" || name == "help") {
    std::fputs(ProgramHelp(program, description, commands).c_str(), stdout);
    return 0;
  }
  if (name == "--version") {
    fmt::print("{} {}\n", program, Version());
    return 0;
  }
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command == commands.end()) {
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const Command& each : commands) names.push_back(each.name);
    return Fail(
        program,
        fmt::format("there is no command '{}'; choose from {}", name, absl::StrJoin(names, ", ")),
        kExitUsage);
  }
  try {
    return Run(program, *command, argc - 1, argv + 1);
  } catch (const std::bad_alloc&) {
    return Fail(program, "out of memory", kExitFailure);
  } catch (const std::exception& error) {
    return Fail(program, error.what(), kExitFailure);
  }
}

void Print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

std::string_view Version() { return SEPSET_VERSION; }

}  // namespace sepset
