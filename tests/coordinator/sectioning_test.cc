#include <algorithm>
#include <set>

#include "common/topology/hypertree.h"
#include "coordinator/sectioning/linking.h"
#include "coordinator/sectioning/section.h"
#include "tests/agent/random_systems.h"

namespace sepset::testing {
namespace {

// Each variable has up to two parents among the `reach` before it. Names are as IndexIn reads them.
Model RandomNetwork(int size, int reach, std::mt19937& random) {
  Model network;
  for (int id = 0; id < size; ++id) {
    std::set<VariableId> parents;
    for (int n = id == 0 ? 0 : random() % 4; n > 0 && parents.size() < 2; --n) {
      parents.insert(id - 1 - random() % std::min(id, reach));
    }
    Variable variable{fmt::format("v{}", id), {"s0", "s1"}, {parents.begin(), parents.end()}};
    for (int row = 0; row < 1 << parents.size(); ++row) {
      const double first = (1 + random() % 9) / 10.0;
      variable.table.insert(variable.table.end(), {first, 1 - first});
    }
    network.variables.push_back(std::move(variable));
  }
  return network;
}

// Of the trees that the agents find for themselves.
double EntriesOf(const Sectioning& sectioning) {
  const Simulation simulation({sectioning.system, sectioning.subnets});
  EXPECT_OK(simulation.Compile({.goal = CompileOptions::Goal::kTrees}));
  double entries = 0;
  for (const auto& agent : Value(DescribeAgents(simulation))) entries += agent.table_entries();
  return entries;
}

TEST(Sectioning, GivesTheAnswersOfTheWholeNetwork) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Model network = RandomNetwork(1 + seed % 12, 5, random);
    const Sectioning sectioning = SectionNetwork(network, 1 + random() % 8);
    ASSERT_OK(CheckHypertree(sectioning.system));
    const Simulation simulation({sectioning.system, sectioning.subnets});
    ASSERT_OK(simulation.Compile());
    const std::string& seen = sectioning.subnets.back().variables.back().name;
    ASSERT_OK(simulation.Observe(simulation.size() - 1, seen, "s1"));
    ASSERT_OK(simulation.Communicate());

    Enumeration joint = JointOf(network);
    joint.Observe({.findings = {{IndexIn(seen), 1}}, .ends = {1}}, 0);
    std::set<std::string> answered;
    for (int agent = 0; agent < simulation.size(); ++agent) {
      const v1::QueryResponse answer = Value(simulation.Query(agent));
      for (const v1::Marginal& marginal : answer.marginals()) {
        answered.insert(marginal.variable());
        EXPECT_NEAR(marginal.probabilities(0), joint.Marginal(IndexIn(marginal.variable()))[0],
                    1e-12);
      }
    }
    EXPECT_EQ(answered.size(), network.variables.size());
  }
}

TEST(Sectioning, KeepsTheTablesSmallAndTheSubnetsBalanced) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Model network = RandomNetwork(120, 3 + seed, random);
    const int agents = 2 + seed % 7;
    const Sectioning sectioning = SectionNetwork(network, agents);
    ASSERT_EQ(sectioning.subnets.size(), agents);
    EXPECT_LE(EntriesOf(sectioning), 1.2 * EntriesOf(SectionNetwork(network, 1)));
    const auto size = [](const Model& subnet) { return subnet.variables.size(); };
    const auto [least, most] = std::ranges::minmax_element(sectioning.subnets, {}, size);
    EXPECT_LE(size(*most), 2 * size(*least));
  }
}

TEST(Sectioning, DealsOutTheChildrenOfAHub) {
  Model network{.variables = {{"class", {"a", "b"}, {}, {0.5000001, 0.4999999}}}};
  for (int i = 0; i < 20; ++i) {
    network.variables.push_back({std::to_string(i), {"a", "b"}, {0}, {0.1, 0.9, 0.7, 0.3}});
  }
  const Sectioning sectioning = SectionNetwork(network, 4);
  for (const Model& subnet : sectioning.subnets) {
    EXPECT_EQ(subnet.variables.size(), 6);
    EXPECT_EQ(subnet.variables[0].table, network.variables[0].table);
  }
  EXPECT_EQ(EntriesOf(sectioning), 80);
  EXPECT_EQ(SectionNetwork(network, 50).subnets.size(), 20);
}

Topology::Link LinkOnCommonNames(const AgentVariables& a, const AgentVariables& b) {
  Topology::Link link{a.agent, b.agent};
  std::ranges::set_intersection(a.variables, b.variables, std::back_inserter(link.shared));
  return link;
}

// Whether the links form a hypertree in which every name reaches all its holders.
bool Joins(const std::vector<AgentVariables>& holdings, const std::vector<Topology::Link>& links) {
  Topology system{.links = links};
  std::multiset<std::string> held;
  std::multiset<std::string> carried;
  for (const AgentVariables& holding : holdings) {
    system.agents.push_back({.name = holding.agent});
    held.insert(holding.variables.begin(), holding.variables.end());
  }
  for (const Topology::Link& link : links) carried.insert(link.shared.begin(), link.shared.end());
  return CheckHypertree(system).ok() && std::ranges::all_of(held, [&](const std::string& name) {
           return carried.count(name) + 1 == held.count(name);
         });
}

TEST(Linking, FindsAHypertreeExactlyWhenTryingEveryTreeDoes) {
  constexpr int kAgents = 4;
  int impossible = 0;
  for (int seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<AgentVariables> holdings;
    for (int agent = 0; agent < kAgents; ++agent) {
      AgentVariables& holding = holdings.emplace_back(AgentVariables{std::to_string(agent)});
      for (const char* name : {"a", "b", "c", "d", "e"}) {
        if (random() % 2 == 0) holding.variables.emplace_back(name);
      }
    }
    bool exists = false;
    for (int parents = 0; parents < kAgents * kAgents * kAgents; ++parents) {
      std::vector<Topology::Link> links;
      for (int agent = 1, rest = parents; agent < kAgents; ++agent, rest /= kAgents) {
        links.push_back(LinkOnCommonNames(holdings[agent], holdings[rest % kAgents]));
      }
      exists |= Joins(holdings, links);
    }
    const auto links = ProposeLinks(holdings);
    ASSERT_EQ(links.ok(), exists) << seed;
    EXPECT_TRUE(!exists || Joins(holdings, *links)) << seed;
    impossible += exists ? 0 : 1;
  }
  EXPECT_GT(impossible, 10);
}

}  // namespace
}  // namespace sepset::testing
