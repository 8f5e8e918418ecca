#include "common/topology/system.h"

#include <absl/strings/str_replace.h>

#include "common/topology/flows.h"
#include "common/topology/yaml.h"
#include "tests/model/files.h"

namespace sepset::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class SystemFile : public FileTest {
 protected:
  absl::StatusOr<Topology> Read(std::string_view text) const {
    return ReadSystem(Write("s.yaml", text));
  }
};

constexpr char kPlant[] = R"(agents:
  pump: {model: pump.bif}
  no: {model: /models/valve.bif}
  007: {model: ../tank.bif}
links:
  - between: [pump, no]
    shared: [null, flow, 1.50, yes]
  - between: [no, 007]
    shared: [level]
owners: {flow: no}
)";

TEST_F(SystemFile, KeepsScalarsAsTextAndResolvesPaths) {
  const Topology expected = {
      .agents = {{"pump", folder_ / "pump.bif"},
                 {"no", "/models/valve.bif"},
                 {"007", folder_ / "../tank.bif"}},
      .links = {{"pump", "no", {"1.50", "flow", "null", "yes"}}, {"no", "007", {"level"}}},
      .owners = {{"flow", "no"}}};
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    EXPECT_EQ(Value(Read("\xEF\xBB\xBF" + absl::StrReplaceAll(kPlant, {{"\n", ending}}))),
              expected);
  }
  EXPECT_TRUE(expected.local());
}

TEST_F(SystemFile, ReadsRunningAgentsThatSenseOnAnyGraph) {
  const Topology system = Value(Read(R"(
agents:
  a: {address: "unix:run/a.sock"}
  b: {address: "b.example.com:7400", certificate: b.crt}
  c: {address: "[::1]:7400", certificate: c.crt}
links: [{between: [a, b]}, {between: [b, c]}, {between: [c, a]}]
sensing: {events: [E2, E1], forward: own})"));
  EXPECT_FALSE(system.local());
  EXPECT_EQ(system.agents[0].address, "unix:" + (folder_ / "run/a.sock").string());
  EXPECT_EQ(system.agents[1].certificates, std::vector{folder_ / "b.crt"});
  EXPECT_EQ(system.sensing, (Topology::Sensing{{"E2", "E1"}, Topology::Sensing::Forward::kOwn}));
}

constexpr char kField[] = R"(agents: {a: {model: a}, b: {model: b}, c: {model: c}, d: {model: d}}
links: [{between: [a, b]}, {between: [b, c]}, {between: [c, a]}, {between: [c, d]}]
sensing:
  events: [E1, E2]
  forward: fixed
  send: {threshold: 0.1}
  agents:
    a: {decides: [E2], send: {messages_per_second: 5}}
    c: {passes: {d: [a, b]}}
    d: {listens: [a, c]}
)";

TEST_F(SystemFile, FollowsEachAgentsDataThroughTheFilters) {
  const Topology system = Value(Read(kField));
  EXPECT_EQ(system.sensing->roles.at("a").send, (Topology::Sensing::SendPolicy{0.1, 5, 0}));
  const std::vector<Flow> flows = Value(PlanFlows(system));
  EXPECT_THAT(flows[0].from_a, ElementsAre(0));
  EXPECT_THAT(flows[3].from_a, ElementsAre(0, 2));
  EXPECT_THAT(flows[3].from_b, ElementsAre(3));
}

TEST_F(SystemFile, RefusesFiltersThatCountTwiceOrCannotWork) {
  const char* const faults[][3] = {
      {"d: [a, b]", "d: [a], b: [a]",
       "b would count the data of a twice: it comes from a and from c"},
      {"d: [a, b]", "d: [a, d]", "d would count its own data twice"},
      {"d: [a, b]", "d: [b]", "d listens to the data of a, but no link brings it there"},
      {"decides: [E2]", "passes: {b: [d]}", "a passes on the data of d, but no link brings it"},
      {"decides: [E2]", "passes: {d: [b]}", "a passes data to d, but they have no link"},
      {"fixed", "all", R"(9: "passes" needs "forward: fixed")"},
      {"[E2]", "[E3]", R"(8: there is no event "E3")"},
      {"[a, c]", "[a, e]", R"(10: there is no agent "e")"},
      {"0.1", "-1", R"(6: "threshold" cannot be negative)"},
  };
  for (const auto& [old_text, new_text, message] : faults) {
    EXPECT_THAT(ErrorOf(Read(absl::StrReplaceAll(kField, {{old_text, new_text}}))),
                HasSubstr(message));
  }
}

TEST_F(SystemFile, OneModelIsOneAgent) {
  EXPECT_EQ(Value(ReadSystem("nets/my net.v2.BIF.gz")),
            (Topology{.agents = {{"my net.v2", "nets/my net.v2.BIF.gz"}}}));
  EXPECT_THAT(ErrorOf(ReadSystem(Write("m.dne", "bnet m {"))), HasSubstr("neither a system file"));
}

TEST_F(SystemFile, NamesTheLineOfEachFault) {
  const char* const faults[][3] = {
      {"links", "link", R"(5: unknown key "link"; did you mean "links"?)"},
      {"model: pump", "modle: pump", R"(2: unknown key "modle"; did you mean "model"?)"},
      {"  007:", "  pump:", R"(4: the key "pump" is repeated)"},
      {"  007:", "  a/b:", R"(4: "a/b" cannot name an agent)"},
      {"{model: pump.bif}", "pump.bif", R"(2: "pump" must be a mapping)"},
      {"{model: pump.bif}", "{}", "2: the agent pump needs either a model or an address"},
      {"model: pump.bif", "address: 'unix:p'", "3: of pump and no, one has a model and one an"},
      {"model: pump.bif", "address: 'host:1'", "2: the agent pump needs a certificate"},
      {"model: pump.bif", "address: host", R"(2: "host" is not an address: write HOST:PORT)"},
      {"pump.bif", "p.bif, certificate: c", "2: the agent pump has no TCP address"},
      {"[pump, no]", "[pmup, no]", R"(6: there is no agent "pmup"; did you mean "pump"?)"},
      {"[pump, no]", "[pump]", "6: a link needs two agents"},
      {"[pump, no]", "[no, no]", R"(6: "between" lists "no" twice)"},
      {"[no, 007]", "[no, pump]", "8: no and pump are linked twice"},
      {"[level]", "level", R"(9: "shared" must be a list)"},
      {"[level]", "", R"(9: the link between no and 007 needs a list "shared")"},
      {"flow: no", "flow: 007", R"(10: 007 cannot own "flow")"},
      {"owners: {flow: no}", "sensing: {events: [e]}", "7: a link of a sensing system takes no"},
      {"owners: {flow: no}", "sensing: {events: [e], forward: x}", R"(10: "forward" cannot be)"},
      {"owners:", "---\nowners:", "11: a second YAML document"},
      {"[level]", "[level", "10: this is not valid YAML"},
  };
  for (const auto& [old_text, new_text, message] : faults) {
    EXPECT_THAT(ErrorOf(Read(absl::StrReplaceAll(kPlant, {{old_text, new_text}}))),
                ::testing::StartsWith(fmt::format("s.yaml:{}", message)));
  }
  EXPECT_THAT(ErrorOf(Read("")), HasSubstr("at least one entry"));
  EXPECT_THAT(ErrorOf(Read(std::string(5000, '['))), HasSubstr("nested too deeply"));
}

TEST_F(SystemFile, WritesAnyNames) {
  std::vector<std::string> names = {"a b", "a,b", "x: y", "#", "~", "null", "\"", "a?",
                                    "é",   "[",   " ",    "*", "1", "a\nb", "\\", "no"};
  std::ranges::sort(names);
  const Topology system = {.agents = {{"a", folder_ / "a #1.bif"}, {"null", "/b"}, {"c", "/c"}},
                           .links = {{"a", "null", names}, {"a", "c", {}}}};
  EXPECT_EQ(Value(Read(ToYaml(system))), system);
}

TEST_F(SystemFile, YamlGivesTypedValues) {
  const Yaml yaml = Value(Yaml::Load(Write("c.yaml", "a: Yes\nb: 2.5\nc:\nnull: &x [p]\ne: *x")));
  EXPECT_TRUE(Value(yaml["a"].Bool()));
  EXPECT_EQ(Value(yaml["b"].Number()), 2.5);
  EXPECT_THAT(Value(yaml["e"].Names()), ElementsAre("p"));
  EXPECT_EQ(ErrorOf(yaml["a"].Number()), R"(c.yaml:1: "a" must be a number, not "Yes")");
  EXPECT_EQ(ErrorOf(yaml["c"].Text()), R"(c.yaml:3: "c" is empty)");
  EXPECT_EQ(ErrorOf(yaml["d"].Text()), R"(c.yaml:1: "d" is missing)");
}

}  // namespace
}  // namespace sepset::testing
