#include "agent/sensing/describe_field.h"

#include "agent/inference/describe.h"
#include "common/model/moral_graph.h"

namespace sepset {

void DescribeField(const Field& field, const v1::DescribeRequest& request,
                   v1::DescribeResponse* response) {
  const Model& model = field.neighbourhood().model();
  for (VariableId id = 0; id < model.variables.size(); ++id) {
    v1::DescribeResponse::Variable& variable = *response->mutable_variables(id);
    variable.set_shared(field.IsEvent(id));
    variable.set_table_counts(!field.IsEvent(id));
    variable.set_undecided(field.IsUndecided(id));
  }
  const CentralCluster& cluster = field.cluster();
  response->set_table_entries(TableEntries(cluster.junction_tree(), StateCounts(model)));
  response->set_belief_entries(cluster.joint_states());
  response->set_work_per_case(cluster.engine().work_per_case());
  response->set_lanes(cluster.engine().lanes());
  if (!request.structure()) return;

  v1::DescribeResponse::Structure& structure = *response->mutable_structure();
  structure.Clear();
  NameEdges(model, MoralGraph(model).Edges(), structure.mutable_moral_edges());
  NameEdges(model, cluster.fill_ins(), structure.mutable_fill_ins());
  *structure.mutable_junction_tree() = DescribeTree(cluster.junction_tree());
  for (int link = 0; link < field.neighbourhood().size(); ++link) {
    v1::DescribeResponse::Link& described = *structure.add_links();
    described.set_neighbour(field.neighbourhood().link(link).neighbour());
    *described.mutable_linkage_tree() = DescribeTree({.cliques = {{cluster.events()}}});
  }
}

}  // namespace sepset
