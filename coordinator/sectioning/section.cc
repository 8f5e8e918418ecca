#include "coordinator/sectioning/section.h"

#include <algorithm>

#include "common/graph/triangulation.h"
#include "common/model/moral_graph.h"
#include "coordinator/sectioning/partition.h"

namespace sepset {
namespace {

// For each variable, a clique that holds it and its parents. Each member of the family first
// appears in some clique, and the latest of those cliques holds them all.
std::vector<int> FamilyCliques(const Model& network, const JunctionTree& tree) {
  std::vector<int> first(network.variables.size());
  for (int clique = tree.cliques.size(); clique-- > 0;) {
    for (const Node node : tree.cliques[clique].nodes) first[node] = clique;
  }
  std::vector<int> cliques = first;
  for (VariableId id = 0; id < cliques.size(); ++id) {
    for (const VariableId parent : network.variables[id].parents) {
      cliques[id] = std::max(cliques[id], first[parent]);
    }
  }
  return cliques;
}

// The subnet of the variables in `members`, which are in ascending order. A variable that the
// subnet does not own loses its parents and gets a uniform placeholder. A variable without parents
// keeps its table in every subnet: equal tables count once, whereas a nearly uniform one could be
// mistaken for a placeholder.
template <typename Owns>
Model SubnetOf(const Model& network, const std::vector<VariableId>& members, Owns owns) {
  Model subnet;
  subnet.variables.reserve(members.size());
  for (const VariableId id : members) {
    const Variable& whole = network.variables[id];
    if (owns(id) || whole.parents.empty()) {
      for (VariableId& parent : subnet.variables.emplace_back(whole).parents) {
        parent = std::ranges::lower_bound(members, parent) - members.begin();
      }
    } else {
      const size_t states = whole.states.size();
      subnet.variables.push_back(
          {whole.name, whole.states, {}, std::vector<double>(states, 1.0 / states)});
    }
  }
  return subnet;
}

}  // namespace

Topology::Agent PartAgent(int part) {
  const std::string name = "part" + std::to_string(part + 1);
  return {.name = name, .model = name + ".bif"};
}

Sectioning SectionNetwork(const Model& network, int agents) {
  const std::vector<int> state_counts = StateCounts(network);
  Graph graph = MoralGraph(network);
  graph.AddEdges(Triangulate(graph, {state_counts}));
  const JunctionTree tree = BuildJunctionTree(graph);
  const auto [parts, part_of] = PartitionTree(tree, state_counts, agents);
  const std::vector<int> family_cliques = FamilyCliques(network, tree);

  std::vector<std::vector<VariableId>> members(parts.size());
  for (size_t clique = 0; clique < part_of.size(); ++clique) {
    std::ranges::copy(tree.cliques[clique].nodes, std::back_inserter(members[part_of[clique]]));
  }
  Sectioning sectioning;
  Topology& system = sectioning.system;
  for (int part = 0; part < parts.size(); ++part) {
    std::vector<VariableId>& held = members[part];
    std::ranges::copy(parts[part].d_sepset, std::back_inserter(held));
    std::ranges::sort(held);
    held.erase(std::ranges::unique(held).begin(), held.end());
    sectioning.subnets.push_back(SubnetOf(
        network, held, [&](VariableId id) { return part_of[family_cliques[id]] == part; }));

    system.agents.push_back(PartAgent(part));
    if (part == 0) continue;
    Topology::Link link{system.agents[parts[part].parent].name, system.agents[part].name};
    for (const Node node : parts[part].d_sepset)
      link.shared.push_back(network.variables[node].name);
    std::ranges::sort(link.shared);
    system.links.push_back(std::move(link));
  }
  return sectioning;
}

}  // namespace sepset
