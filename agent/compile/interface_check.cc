#include "agent/compile/interface_check.h"

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

namespace sepset {

v1::Interface InterfaceCheck::MakeMessage(int link) const {
  const Model& model = neighbourhood_.model();
  v1::Interface interface;
  interface.set_bare_graph(model.kind == Model::Kind::kBareGraph);
  for (const VariableId id : neighbourhood_.link(link).shared()) {
    const Variable& variable = model.variables[id];
    v1::Interface::Variable& told = *interface.add_variables();
    told.set_variable(variable.name);
    for (const int state : StatesByName(variable)) told.add_states(variable.states[state]);
  }
  return interface;
}

absl::Status InterfaceCheck::Receive(int link, const v1::Interface& theirs) const {
  const v1::Interface ours = MakeMessage(link);
  const std::string& self = neighbourhood_.name();
  const std::string& neighbour = neighbourhood_.link(link).neighbour();
  if (ours.bare_graph() != theirs.bare_graph()) {
    return InvalidArgument("{} holds a bare graph and {} a Bayesian subnet; a system has one kind",
                           ours.bare_graph() ? self : neighbour,
                           ours.bare_graph() ? neighbour : self);
  }
  if (!absl::c_equal(ours.variables(), theirs.variables(),
                     [](const auto& a, const auto& b) { return a.variable() == b.variable(); })) {
    return InvalidArgument("{} and {} disagree on which variables they share", self, neighbour);
  }
  for (int i = 0; i < ours.variables_size(); ++i) {
    const auto& our_states = ours.variables(i).states();
    const auto& their_states = theirs.variables(i).states();
    if (absl::c_equal(our_states, their_states)) continue;
    return InvalidArgument("the shared variable {} has the states {{{}}} at {} but {{{}}} at {}",
                           ours.variables(i).variable(), absl::StrJoin(their_states, ", "),
                           neighbour, absl::StrJoin(our_states, ", "), self);
  }
  return absl::OkStatus();
}

}  // namespace sepset
