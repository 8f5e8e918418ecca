#include "common/cli/command_line.h"

#include "tests/support/status.h"

namespace sepset {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class CommandLine : public ::testing::Test {
 protected:
  int Run(std::vector<const char*> arguments) {
    const Command command = {
        .name = "go",
        .summary = "Goes",
        .examples = {"tool go here"},
        .options = {{.name = "FILE", .target = &file_, .help = "A file", .required = true},
                    {"VAR", &names_, "Names"},
                    {"--see", &seen_, "Evidence", "VAR=STATE"},
                    {"--json", &json_, "A flag"},
                    {"--threads", &threads_, "A count"},
                    {"--share", &share_, "A number"},
                    {"--timeout", &timeout_, "A duration"},
                    {.name = "--method", .target = &method_, .choices = {"one", "two"}}},
        .run = [&] { return result_; }};
    arguments.insert(arguments.begin(), "tool");
    ::testing::internal::CaptureStdout();
    ::testing::internal::CaptureStderr();
    const int status =
        RunCommandLine("tool", "A tool", {command}, arguments.size(), arguments.data());
    output_ = ::testing::internal::GetCapturedStdout();
    errors_ = ::testing::internal::GetCapturedStderr();
    return status;
  }

  std::string file_, method_ = "one", output_, errors_;
  std::vector<std::string> names_, seen_;
  bool json_ = false;
  int threads_ = 0;
  double share_ = 0;
  absl::Duration timeout_;
  absl::Status result_;
};

TEST_F(CommandLine, StoresEachKindOfValue) {
  ASSERT_EQ(Run({"go", "f", "--json", "--threads=3", "--share", "0.5", "--timeout", "1m30s"}), 0);
  EXPECT_EQ(file_, "f");
  EXPECT_TRUE(json_);
  EXPECT_EQ(threads_, 3);
  EXPECT_EQ(share_, 0.5);
  EXPECT_EQ(timeout_, absl::Seconds(90));
  EXPECT_EQ(method_, "one");
  ASSERT_EQ(Run({"go", "f", "--timeout", "2.5"}), 0);
  EXPECT_EQ(timeout_, absl::Milliseconds(2500));
}

TEST_F(CommandLine, LeavesValuesUntouched) {
  ASSERT_EQ(Run({"go", "--see", "[a, b]", "f", "--see", "-x=1,2", "[c,d]", "go", "--see", "{}",
                 "--", "--json"}),
            0);
  EXPECT_THAT(seen_, ElementsAre("[a, b]", "-x=1,2", "{}"));
  EXPECT_THAT(names_, ElementsAre("[c,d]", "go", "--json"));
}

TEST_F(CommandLine, NamesTheMistake) {
  const std::vector<std::pair<std::vector<const char*>, std::string>> mistakes = {
      {{"og"}, "no command 'og'"},
      {{"go"}, "FILE is required"},
      {{"go", "f", "--jsno"}, "--jsno"},
      {{"go", "f", "--see"}, "--see"},
      {{"go", "f", "--threads", "-1"}, "--threads takes a whole number"},
      {{"go", "f", "--share", "nan"}, "--share takes a number"},
      {{"go", "f", "--timeout", "soon"}, "--timeout takes a duration"},
      {{"go", "f", "--method", "three"}, "--method takes one or two, not 'three'"}};
  for (const auto& [arguments, message] : mistakes) {
    EXPECT_EQ(Run(arguments), kExitUsage) << message;
    EXPECT_THAT(errors_, HasSubstr(message));
  }
}

TEST_F(CommandLine, ReportsAFailureAsText) {
  result_ = NotFound("no \x1b[2J\nhere");
  EXPECT_EQ(Run({"go", "f"}), kExitFailure);
  EXPECT_EQ(errors_, "tool: no \\x1b[2J\nhere\n");
  EXPECT_EQ(output_, "");
}

TEST_F(CommandLine, HelpShowsExamples) {
  EXPECT_EQ(Run({"--help"}), 0);
  EXPECT_THAT(output_, HasSubstr("tool go here"));
  EXPECT_EQ(Run({"go", "--help"}), 0);
  EXPECT_THAT(output_, HasSubstr("Usage: tool go [OPTIONS] FILE [VAR...]"));
  EXPECT_THAT(output_, HasSubstr("--see VAR=STATE"));
  EXPECT_THAT(output_, HasSubstr("tool go here"));
  EXPECT_EQ(Run({"help", "go"}), 0);
  EXPECT_THAT(output_, HasSubstr("--see VAR=STATE"));
  EXPECT_EQ(Run({"--version"}), 0);
  EXPECT_EQ(output_, fmt::format("tool {}\n", Version()));
}

}  // namespace
}  // namespace sepset
