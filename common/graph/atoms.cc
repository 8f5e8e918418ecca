#include "common/graph/atoms.h"

#include <algorithm>
#include <iterator>

#include "common/graph/junction_tree.h"
#include "common/graph/minimal_triangulation.h"

namespace sepset {

// Follows Olesen and Madsen, "Maximal prime subgraph decomposition of Bayesian networks": merge the
// cliques of a minimal triangulation across each separator that is not complete in the graph.
std::vector<std::vector<Node>> Atoms(const Graph& graph) {
  std::vector<std::vector<Node>> atoms;
  std::vector<size_t> atom_of_clique;
  for (const JunctionTree::Clique& clique : MinimalTriangulation(graph).cliques) {
    if (graph.IsClique(clique.separator)) {
      atom_of_clique.push_back(atoms.size());
      atoms.push_back(clique.nodes);
    } else {
      const size_t atom = atom_of_clique[clique.parent];
      atom_of_clique.push_back(atom);
      std::ranges::set_difference(clique.nodes, clique.separator, std::back_inserter(atoms[atom]));
    }
  }
  for (std::vector<Node>& atom : atoms) std::ranges::sort(atom);
  std::ranges::sort(atoms);
  return atoms;
}

}  // namespace sepset
