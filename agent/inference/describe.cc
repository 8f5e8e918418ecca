#include "agent/inference/describe.h"

#include "agent/compile/table_claims.h"
#include "common/model/moral_graph.h"

namespace sepset {
namespace {

v1::DescribeResponse::Structure DescribeStructure(const Subnet& subnet) {
  const Model& model = subnet.model();
  std::vector<Edge> moral_edges = subnet.structure().moral_edges;
  std::vector<Edge> fill_ins = subnet.structure().fill_ins;
  if (model.kind == Model::Kind::kBareGraph) {
    // A bare graph is given as moral, so an edge that only a neighbour had was added to it too.
    Graph given = MoralGraph(model);
    std::vector<Edge> own = given.Edges();
    moral_edges.insert(moral_edges.end(), fill_ins.begin(), fill_ins.end());
    fill_ins = given.AddEdges(moral_edges);
    moral_edges = std::move(own);
  }

  v1::DescribeResponse::Structure structure;
  NameEdges(model, moral_edges, structure.mutable_moral_edges());
  NameEdges(model, fill_ins, structure.mutable_fill_ins());
  *structure.mutable_junction_tree() = DescribeTree(subnet.junction_tree());
  for (int link = 0; link < subnet.neighbourhood().size(); ++link) {
    v1::DescribeResponse::Link& described = *structure.add_links();
    described.set_neighbour(subnet.neighbourhood().link(link).neighbour());
    *described.mutable_linkage_tree() = DescribeTree(subnet.linkage_tree(link));
  }
  return structure;
}

}  // namespace

void DescribeModel(const Model& model, v1::DescribeResponse* response) {
  response->set_bare_graph(model.kind == Model::Kind::kBareGraph);
  for (const Variable& variable : model.variables) {
    v1::DescribeResponse::Variable& described = *response->add_variables();
    described.set_name(variable.name);
    described.mutable_states()->Assign(variable.states.begin(), variable.states.end());
    described.set_uniform(IsUniform(variable));
  }
  for (const Variable& variable : model.variables) {
    for (const VariableId parent : variable.parents) {
      response->mutable_variables(parent)->set_has_children(true);
    }
  }
}

void DescribeSubnet(const Subnet& subnet, const v1::DescribeRequest& request,
                    v1::DescribeResponse* response) {
  for (VariableId id = 0; id < subnet.model().variables.size(); ++id) {
    v1::DescribeResponse::Variable& described = *response->mutable_variables(id);
    described.set_shared(!subnet.neighbourhood().links_of(id).empty());
    described.set_table_counts(subnet.structure().uses_own_table[id]);
    described.clear_undecided();
  }
  response->set_table_entries(subnet.table_entries());
  response->set_belief_entries(subnet.belief_entries());
  if (request.structure()) *response->mutable_structure() = DescribeStructure(subnet);
}

v1::Tree DescribeTree(const JunctionTree& tree) {
  v1::Tree described;
  for (const JunctionTree::Clique& clique : tree.cliques) {
    v1::Tree::Clique& added = *described.add_cliques();
    added.mutable_variables()->Assign(clique.nodes.begin(), clique.nodes.end());
    added.set_parent(clique.parent);
  }
  return described;
}

}  // namespace sepset
