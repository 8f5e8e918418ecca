#include "common/engine/variable_order.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "common/engine/scope.h"

namespace sepset::inference {
namespace {

template <typename T>
void Permute(std::span<const VariableId> numbers, std::vector<T>& by_variable) {
  std::vector<T> moved(numbers.size());
  for (size_t i = 0; i < by_variable.size(); ++i) moved[numbers[i]] = std::move(by_variable[i]);
  by_variable = std::move(moved);
}

}  // namespace

std::vector<VariableId> NumbersByReach(const Problem& problem) {
  const Domain domain(problem.state_counts);
  std::vector<double> reach(domain.size());
  for (const JunctionTree::Clique& clique : problem.junction_tree.cliques) {
    const double entries = domain.Entries(clique.nodes);
    for (const VariableId variable : clique.nodes) reach[variable] += entries;
  }
  std::vector<VariableId> order(domain.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](VariableId id) { return reach[id]; });
  std::vector<VariableId> numbers(order.size());
  for (VariableId number = 0; number < domain.size(); ++number) numbers[order[number]] = number;
  return numbers;
}

Problem Renumber(Problem problem, std::span<const VariableId> numbers) {
  const auto in_list = [&](std::vector<VariableId>& variables) {
    for (VariableId& variable : variables) variable = numbers[variable];
  };
  const auto in_tree = [&](JunctionTree& tree) {
    for (JunctionTree::Clique& clique : tree.cliques) {
      in_list(clique.nodes);
      in_list(clique.separator);
    }
  };
  Permute(numbers, problem.state_counts);
  if (!problem.belief_order.empty()) Permute(numbers, problem.belief_order);
  for (Problem::Factor& factor : problem.factors) in_list(factor.scope);
  in_tree(problem.junction_tree);
  for (Problem::Link& link : problem.links) in_tree(link.linkage_tree);
  return problem;
}

}  // namespace sepset::inference
