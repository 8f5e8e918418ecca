#include "agent/services/describe.h"

#include <absl/algorithm/container.h>

#include "common/model/moral_graph.h"

namespace sepset {
namespace {

v1::Tree DescribeTree(const JunctionTree& tree) {
  v1::Tree described;
  for (const JunctionTree::Clique& clique : tree.cliques) {
    v1::Tree::Clique& added = *described.add_cliques();
    added.mutable_variables()->Assign(clique.nodes.begin(), clique.nodes.end());
    added.set_parent(clique.parent);
  }
  return described;
}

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

void DescribeField(const Field& field, bool with_structure, v1::DescribeResponse& description) {
  const Model& model = field.neighbourhood().model();
  for (VariableId id = 0; id < model.variables.size(); ++id) {
    v1::DescribeResponse::Variable& variable = *description.mutable_variables(id);
    variable.set_shared(field.IsEvent(id));
    variable.set_table_counts(!field.IsEvent(id));
    variable.set_undecided(field.IsUndecided(id));
  }
  const CentralCluster& cluster = field.cluster();
  description.set_table_entries(TableEntries(cluster.junction_tree(), StateCounts(model)));
  description.set_belief_entries(cluster.joint_states());
  description.set_work_per_case(cluster.engine().work_per_case());
  description.set_lanes(cluster.engine().lanes());
  if (!with_structure) return;

  v1::DescribeResponse::Structure& structure = *description.mutable_structure();
  NameEdges(model, MoralGraph(model).Edges(), structure.mutable_moral_edges());
  NameEdges(model, cluster.fill_ins(), structure.mutable_fill_ins());
  *structure.mutable_junction_tree() = DescribeTree(cluster.junction_tree());
  for (int link = 0; link < field.neighbourhood().size(); ++link) {
    v1::DescribeResponse::Link& described = *structure.add_links();
    described.set_neighbour(field.neighbourhood().link(link).neighbour());
    *described.mutable_linkage_tree() = DescribeTree({.cliques = {{cluster.events()}}});
  }
}

}  // namespace

v1::DescribeResponse DescribeAgent(AgentState& agent, bool with_structure) {
  const Model& model = agent.model();
  const std::shared_ptr<const Subnet> subnet = agent.latest_subnet();
  v1::DescribeResponse description;
  description.set_agent(agent.options().name);
  description.set_bare_graph(model.kind == Model::Kind::kBareGraph);
  description.set_private_failure(agent.private_failure());
  for (v1::Observation& observation : agent.evidence().Observations()) {
    *description.add_evidence() = std::move(observation);
  }
  for (const std::string& name : agent.evidence().Ignored()) description.add_ignored_evidence(name);
  std::vector<bool> has_children(model.variables.size());
  for (const Variable& variable : model.variables) {
    for (const VariableId parent : variable.parents) has_children[parent] = true;
  }
  for (VariableId id = 0; id < model.variables.size(); ++id) {
    const Variable& variable = model.variables[id];
    v1::DescribeResponse::Variable& described = *description.add_variables();
    described.set_name(variable.name);
    described.mutable_states()->Assign(variable.states.begin(), variable.states.end());
    described.set_uniform(IsUniform(variable));
    described.set_has_children(has_children[id]);
    if (subnet == nullptr) continue;
    described.set_shared(!subnet->neighbourhood().links_of(id).empty());
    described.set_table_counts(subnet->structure().table_counts[id]);
  }
  if (subnet == nullptr) {
    if (const auto field = agent.latest_field()) DescribeField(*field, with_structure, description);
    return description;
  }

  description.set_table_entries(subnet->table_entries());
  description.set_belief_entries(subnet->belief_entries());
  if (const auto reasoner = agent.reasoner(); reasoner.ok()) {
    for (const VariableId id : (*reasoner)->subnet().structure().unlinked_placeholders) {
      description.add_unlinked_placeholders(model.variables[id].name);
    }
    description.set_work_per_case((*reasoner)->subnet().engine()->work_per_case());
    description.set_lanes((*reasoner)->subnet().engine()->lanes());
    description.set_tables_computed((*reasoner)->live().belief_state.tables_computed());
  }
  if (with_structure) *description.mutable_structure() = DescribeStructure(*subnet);
  return description;
}

}  // namespace sepset
