#include "common/topology/hypertree.h"

#include <algorithm>
#include <random>
#include <set>

#include "tests/support/status.h"

namespace sepset::testing {
namespace {

Topology Agents(int count) {
  Topology system;
  for (int i = 0; i < count; ++i) system.agents.push_back({.name = std::to_string(i)});
  return system;
}

// Whether the links that carry `variable`, or all if it is empty, connect all their ends.
bool Connected(const Topology& system, const std::string& variable) {
  std::set<std::string> ends;
  std::set<std::string> reached;
  for (size_t pass = 0; pass <= system.links.size(); ++pass) {
    for (const auto& [a, b, shared] : system.links) {
      if (!variable.empty() && std::ranges::count(shared, variable) == 0) continue;
      ends.insert({a, b});
      if (reached.empty() || reached.contains(a) || reached.contains(b)) reached.insert({a, b});
    }
  }
  return reached.size() == (variable.empty() ? system.agents.size() : ends.size());
}

TEST(Hypertree, AgreesWithTheDefinition) {
  std::mt19937 random(3);
  int accepted = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const int count = 2 + random() % 6;
    Topology system = Agents(count);
    for (int links = count - 2 + random() % 3; links > 0; --links) {
      const int a = random() % count;
      const int b = (a + 1 + random() % (count - 1)) % count;
      Topology::Link& link =
          system.links.emplace_back(Topology::Link{std::to_string(a), std::to_string(b)});
      for (const char* variable : {"x", "y"}) {
        if (random() % 2 == 0) link.shared.emplace_back(variable);
      }
    }
    const bool expected = system.links.size() == count - 1 && Connected(system, "") &&
                          Connected(system, "x") && Connected(system, "y");
    ASSERT_EQ(CheckHypertree(system).ok(), expected) << ToYaml(system);
    accepted += expected;
  }
  EXPECT_GT(accepted, 200);
}

TEST(Hypertree, NamesOnlyTheAgentsAtFault) {
  Topology system = Agents(5);
  system.links = {{"0", "1", {"x"}}, {"1", "2", {"y"}}, {"2", "3", {"x"}}};
  EXPECT_EQ(Error(CheckHypertree(system)), "the links must form a tree, but none connect 4 to 0");
  system.links.push_back({"3", "4"});
  EXPECT_EQ(Error(CheckHypertree(system)),
            R"(0 and 2 both share "x", so every link on the path 0 - 1 - 2 must share it too)");
  system.links.push_back({"4", "2"});
  EXPECT_THAT(Error(CheckHypertree(system)), ::testing::HasSubstr("a loop, 3 - 2 - 4 - 3;"));
}

TEST(Hypertree, TakesALongChain) {
  Topology system = Agents(100'000);
  for (size_t i = 1; i < system.agents.size(); ++i) {
    system.links.push_back({std::to_string(i - 1), std::to_string(i), {"x"}});
  }
  EXPECT_OK(CheckHypertree(system));
}

}  // namespace
}  // namespace sepset::testing
