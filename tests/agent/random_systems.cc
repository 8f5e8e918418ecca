#include "tests/agent/random_systems.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "common/model/moral_graph.h"

namespace sepset::testing {
namespace {

bool Chance(double probability, std::mt19937& random) {
  return std::bernoulli_distribution(probability)(random);
}

// A tree of agents, and for each variable a connected set of holders.
struct Layout {
  Layout(int agents, int variables, std::mt19937& random) : parent(agents), held(agents) {
    for (int agent = 1; agent < agents; ++agent) parent[agent] = random() % agent;
    for (int variable = 0; variable < variables; ++variable) {
      const int first = variable < agents ? variable : random() % agents;
      std::set<int> holders = {first};
      for (int agent = first + 1; agent < agents; ++agent) {
        if (holders.contains(parent[agent]) && Chance(0.55, random)) holders.insert(agent);
      }
      for (const int agent : holders) held[agent].push_back(variable);
      holders_of.emplace_back(holders.begin(), holders.end());
    }
    for (std::vector<int>& order : held) std::ranges::shuffle(order, random);
  }

  // -1 if the agent does not hold it.
  VariableId Local(int agent, int variable) const {
    const auto found = std::ranges::find(held[agent], variable);
    return found == held[agent].end() ? -1 : found - held[agent].begin();
  }

  // Models whose variables have names only.
  Vendors Blank(Model::Kind kind) const {
    Vendors vendors;
    for (int agent = 0; agent < held.size(); ++agent) {
      Model model{.kind = kind};
      for (const int variable : held[agent]) {
        model.variables.push_back({.name = "v" + std::to_string(variable)});
      }
      vendors.Add("agent" + std::to_string(agent), model);
      if (agent > 0) vendors.Link(parent[agent], agent);
    }
    return vendors;
  }

  std::vector<int> parent;
  std::vector<std::vector<int>> held;
  std::vector<std::vector<int>> holders_of;
};

void FillTable(const Model& model, Variable& variable, std::mt19937& random) {
  size_t rows = 1;
  for (const VariableId parent : variable.parents) rows *= model.variables[parent].states.size();
  for (size_t index = 0; index < rows; ++index) {
    std::vector<double> row(variable.states.size());
    for (double& p : row) p = Chance(0.15, random) ? 0 : 1 + random() % 1000;
    row[random() % row.size()] += 1;
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (const double p : row) variable.table.push_back(p / sum);
  }
}

// The whole network's table for a copy, in the copy's own orders of parents and states.
std::vector<double> TableForCopy(const Model& whole, const Model& subnet, VariableId copy) {
  std::vector<VariableId> family = subnet.variables[copy].parents;
  family.push_back(copy);
  const int child = IndexIn(subnet.variables[copy].name);
  std::vector<double> table(whole.variables[child].table.size());
  for (size_t entry = 0; entry < table.size(); ++entry) {
    std::map<int, int> states;
    size_t rest = entry;
    for (const VariableId member : std::views::reverse(family)) {
      const Variable& variable = subnet.variables[member];
      states[IndexIn(variable.name)] = IndexIn(variable.states[rest % variable.states.size()]);
      rest /= variable.states.size();
    }
    size_t row = 0;
    for (const VariableId parent : whole.variables[child].parents) {
      row = row * whole.variables[parent].states.size() + states[parent];
    }
    table[entry] =
        whole.variables[child].table[row * whole.variables[child].states.size() + states[child]];
  }
  return table;
}

}  // namespace

Vendors RandomBareGraphs(int agents, int nodes, std::mt19937& random) {
  Vendors vendors = Layout(agents, nodes, random).Blank(Model::Kind::kBareGraph);
  for (Model& model : vendors.models) {
    const int size = static_cast<int>(model.variables.size());
    for (Node a = 0; a < size; ++a) {
      for (Node b = a + 1; b < size; ++b) {
        if (Chance(std::min(0.4, 1.5 / size), random)) model.edges.push_back({a, b});
      }
    }
  }
  return vendors;
}

SectionedNetwork RandomSectionedNetwork(int agents, int variables, std::mt19937& random) {
  const Layout layout(agents, variables, random);
  SectionedNetwork network{.vendors = layout.Blank(Model::Kind::kNetwork)};
  for (int id = 0; id < variables; ++id) {
    const std::vector<int>& holders = layout.holders_of[id];
    const int home = holders[random() % holders.size()];
    Variable variable{.name = "v" + std::to_string(id), .states = {"s0", "s1"}};
    if (Chance(0.25, random)) variable.states.emplace_back("s2");
    for (const int other : layout.held[home]) {
      if (other < id && variable.parents.size() < 3 && Chance(0.6, random)) {
        variable.parents.push_back(other);
      }
    }
    FillTable(network.whole, variable, random);
    network.whole.variables.push_back(variable);

    for (const int agent : holders) {
      Model& subnet = network.vendors.models[agent];
      Variable& copy = subnet.variables[layout.Local(agent, id)];
      copy.states = variable.states;
      std::ranges::shuffle(copy.states, random);
      for (const int parent : variable.parents) copy.parents.push_back(layout.Local(agent, parent));
      std::ranges::shuffle(copy.parents, random);
      if (agent == home || (std::ranges::count(copy.parents, -1) == 0 && Chance(0.4, random))) {
        copy.table = TableForCopy(network.whole, subnet, layout.Local(agent, id));
      } else {
        copy.parents.clear();
        copy.table.assign(copy.states.size(), 1.0 / copy.states.size());
      }
    }
  }
  return network;
}

Vendors RandomUncoordinatedSubnets(int agents, int variables, bool scattered_parents,
                                   std::mt19937& random) {
  const Layout layout(agents, variables, random);
  Vendors vendors = layout.Blank(Model::Kind::kNetwork);
  std::vector<int> home;
  home.reserve(variables);
  for (const std::vector<int>& holders : layout.holders_of) {
    home.push_back(holders[random() % holders.size()]);
  }
  for (int agent = 0; agent < agents; ++agent) {
    std::vector<Variable>& subnet = vendors.models[agent].variables;
    for (VariableId child = 0; child < subnet.size(); ++child) {
      const bool at_home = home[layout.held[agent][child]] == agent;
      for (VariableId parent = 0; parent < child; ++parent) {
        if (Chance(scattered_parents ? 0.2 : at_home ? 0.6 : 0, random)) {
          subnet[child].parents.push_back(parent);
        }
      }
      subnet[child].states = {"s0", "s1"};
      subnet[child].table.assign(size_t{2} << subnet[child].parents.size(), 0.5);
    }
  }
  return vendors;
}

Enumeration JointOf(const Model& whole) {
  Enumeration joint(StateCounts(whole));
  for (VariableId id = 0; id < whole.variables.size(); ++id) {
    std::vector<VariableId> family = whole.variables[id].parents;
    family.push_back(id);
    joint.Multiply(family, whole.variables[id].table);
  }
  return joint;
}

}  // namespace sepset::testing
