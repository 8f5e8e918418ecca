#include "tests/engine/subnet.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

#include "common/graph/forced_edges.h"
#include "common/graph/triangulation.h"
#include "tests/support/status.h"

namespace sepset::testing {
namespace {

constexpr double kTolerance = 1e-11;

std::vector<JunctionTree::Clique> LinkagesOf(const Problem& problem, int link) {
  const std::vector<JunctionTree::Clique>& linkages = problem.links[link].linkage_tree.cliques;
  return linkages.empty() ? std::vector<JunctionTree::Clique>(1) : linkages;
}

void ExpectLogNear(double actual, double expected) {
  if (std::isinf(expected)) {
    EXPECT_EQ(actual, expected);
  } else {
    EXPECT_NEAR(actual, expected, kTolerance);
  }
}

}  // namespace

Subnet::Subnet(std::vector<int> state_counts) : variables_(state_counts.size()) {
  problem.state_counts = std::move(state_counts);
  std::iota(variables_.begin(), variables_.end(), 0);
}

void Subnet::AddFactor(std::vector<VariableId> scope, std::vector<double> values) {
  problem.factors.push_back({std::move(scope), values_.emplace_back(std::move(values))});
}

void Subnet::Connect(const std::vector<std::vector<VariableId>>& d_sepsets) {
  std::vector<Edge> edges;
  for (const Problem::Factor& factor : problem.factors) {
    for (const VariableId a : factor.scope) {
      for (const VariableId b : factor.scope) edges.push_back({a, b});
    }
  }
  Graph graph(static_cast<int>(variables_.size()), edges);
  graph.AddEdges(ForcedEdges(graph, d_sepsets));
  graph.AddEdges(Triangulate(graph, {.state_counts = problem.state_counts, .expected_cases = 1}));
  problem.junction_tree = BuildJunctionTree(graph);
  for (const auto& shared : d_sepsets) problem.links.push_back({BuildLinkageTree(graph, shared)});
}

std::unique_ptr<Engine> Subnet::Compile(const inference::Tuning& tuning) const {
  return inference::NewEngine(Value(inference::CompilePlan(problem, Budget(1e10), tuning)));
}

Question Subnet::Everything(const Cases& cases, const Beliefs& incoming, Semiring semiring) const {
  Question question{.semiring = semiring,
                    .cases = &cases,
                    .incoming = incoming,
                    .outgoing = std::vector<int>(problem.links.size()),
                    .variables = variables_,
                    .log_probability = true};
  std::iota(question.outgoing.begin(), question.outgoing.end(), 0);
  return question;
}

std::vector<std::vector<long double>> Subnet::Decode(const Belief& belief, int link,
                                                     int index) const {
  const int group_start = index - index % kBeliefGroup;
  const size_t width = std::min(kBeliefGroup, belief.cases - group_start);
  size_t at = group_start * (belief.values.size() / belief.cases) + index % kBeliefGroup;
  size_t bit = 0;
  std::vector<std::vector<long double>> tables;
  for (const JunctionTree::Clique& linkage : LinkagesOf(problem, link)) {
    std::vector<size_t> places = {0};  // Of the belief's entries in the table.
    for (const VariableId variable : linkage.nodes) {
      const int states = problem.state_counts[variable];
      const bool reordered =
          !problem.belief_order.empty() && !problem.belief_order[variable].empty();
      for (const size_t place : std::exchange(places, {})) {
        for (int i = 0; i < states; ++i) {
          places.push_back(place * states + (reordered ? problem.belief_order[variable][i] : i));
        }
      }
    }
    std::vector<long double> table(places.size());
    for (const size_t place : places) {
      if (belief.support.empty() || (belief.support[bit / 8] >> bit % 8 & 1) != 0) {
        const int64_t power = (belief.exponents.empty() ? 0 : belief.exponents[at]) +
                              (tables.empty() ? belief.scales[index] : 0);
        table[place] = std::ldexp(1.0L * belief.values[at], static_cast<int>(power));
        at += width;
      }
      ++bit;
    }
    tables.push_back(std::move(table));
  }
  return tables;
}

Enumeration Subnet::Joint(const Question& question, int index, int without_link) const {
  Enumeration joint(problem.state_counts);
  for (const Problem::Factor& factor : problem.factors) joint.Multiply(factor.scope, factor.values);
  joint.Observe(*question.cases, index);
  for (int link = 0; link < question.incoming.size(); ++link) {
    if (link == without_link || question.incoming[link] == nullptr) continue;
    const auto linkages = LinkagesOf(problem, link);
    const auto tables = Decode(*question.incoming[link], link, index);
    for (size_t i = 0; i < tables.size(); ++i) joint.Multiply(linkages[i].nodes, tables[i]);
  }
  return joint;
}

// Each table must be what the unique form says, which implies that their product is right.
void Subnet::CheckBelief(const Question& question, int link, int index,
                         const Belief& belief) const {
  const Enumeration joint = Joint(question, index, link);
  const auto project = [&](const std::vector<VariableId>& scope) {
    return question.semiring == Semiring::kSum ? joint.SumOnto(scope) : joint.MaxOnto(scope);
  };
  const auto linkages = LinkagesOf(problem, link);
  const auto tables = Decode(belief, link, index);
  for (size_t i = 0; i < tables.size(); ++i) {
    const std::vector<long double> marginal = project(linkages[i].nodes);
    // The root's separator is empty, and so this is the total.
    const std::vector<long double> separator = project(linkages[i].separator);
    const bool divided = i > 0 || belief.normalised;
    std::vector<int> states(variables_.size());
    for (size_t entry = 0; entry < marginal.size(); ++entry) {
      size_t rest = entry;
      for (const Node node : std::views::reverse(linkages[i].nodes)) {
        states[node] = rest % problem.state_counts[node];
        rest /= problem.state_counts[node];
      }
      for (const Node node : linkages[i].separator) {
        rest = rest * problem.state_counts[node] + states[node];
      }
      const long double divisor = !divided || marginal[entry] == 0 ? 1 : separator[rest];
      ExpectLogNear(std::log(tables[i][entry]), std::log(marginal[entry] / divisor));
    }
  }
}

void Subnet::Check(const Question& question, const Answer& answer) const {
  ASSERT_EQ(answer.outgoing.size(), question.outgoing.size());
  size_t marginals = 0;
  for (int index = 0; index < question.cases->size(); ++index) {
    SCOPED_TRACE(::testing::Message() << "case " << index);
    for (size_t i = 0; i < question.outgoing.size(); ++i) {
      CheckBelief(question, question.outgoing[i], index, *answer.outgoing[i]);
    }
    if (!question.log_probability && question.variables.empty()) continue;
    const Enumeration joint = Joint(question, index, -1);
    if (question.semiring == Semiring::kMax) {
      ExpectLogNear(answer.log_probabilities.at(index), joint.LogMax());
      ASSERT_EQ(answer.explanation.size(), variables_.size() * question.cases->size());
      ExpectLogNear(joint.LogAt(std::span(answer.explanation).subspan(index * variables_.size())),
                    joint.LogMax());
      continue;
    }
    ExpectLogNear(answer.log_probabilities.at(index), joint.LogSum());
    for (const VariableId variable : question.variables) {
      for (const double expected : joint.Marginal(variable)) {
        EXPECT_NEAR(answer.marginals.at(marginals++), expected, kTolerance);
      }
    }
  }
  EXPECT_EQ(answer.marginals.size(), marginals);
}

std::vector<double> Generator::NewValues(size_t count, double zeros) {
  std::vector<double> values(count);
  for (double& value : values) {
    value = Below(1000) < zeros * 1000 ? 0 : (1 + Below(16)) / 13.0;
    const int exponent = Below(2 * options_.max_exponent + 1) - options_.max_exponent;
    if (Below(3) == 0) value *= std::pow(10.0, exponent);
  }
  return values;
}

std::vector<int> Generator::Sample(int count, int bound) {
  std::vector<int> all(bound);
  std::iota(all.begin(), all.end(), 0);
  std::shuffle(all.begin(), all.end(), random_);
  all.resize(std::min(count, bound));
  return all;
}

Subnet Generator::NewSubnet() {
  const int size = options_.variables;
  std::vector<int> state_counts(size);
  for (int& states : state_counts) states = Below(8) == 0 ? 1 : 2 + Below(options_.max_states - 1);
  Subnet subnet(state_counts);
  for (int factors = Below(size + 3); factors > 0; --factors) {
    const std::vector<VariableId> scope = Sample(Below(options_.max_scope + 1), size);
    size_t entries = 1;
    for (const VariableId variable : scope) entries *= state_counts[variable];
    subnet.AddFactor(scope, NewValues(entries, entries > 2 ? options_.zeros : 0));
  }
  std::vector<std::vector<VariableId>> d_sepsets(options_.links);
  for (std::vector<VariableId>& shared : d_sepsets) shared = Sample(Below(size + 1), size);
  subnet.Connect(d_sepsets);
  subnet.problem.root_link = Below(options_.links + 1) - 1;
  for (const int states : state_counts) {
    subnet.problem.belief_order.push_back(Sample(Below(2) * states, states));
  }
  return subnet;
}

Cases Generator::NewCases(const Problem& problem, int count) {
  Cases cases;
  for (int index = 0; index < count; ++index) {
    for (int findings = Below(4); findings > 0; --findings) {
      const VariableId variable = Below(options_.variables);
      cases.findings.push_back({variable, Below(problem.state_counts[variable])});
    }
    cases.EndCase();
  }
  for (int likelihoods = Below(3); likelihoods > 0; --likelihoods) {
    const VariableId variable = Below(options_.variables);
    cases.likelihoods.push_back({variable, NewValues(problem.state_counts[variable], 0.05)});
  }
  return cases;
}

Beliefs Generator::NewBeliefs(const Problem& problem, int cases) {
  Beliefs beliefs(problem.links.size());
  for (int link = 0; link < beliefs.size(); ++link) {
    if (Below(4) == 0) continue;
    const size_t entries =
        std::max(1.0, TableEntries(problem.links[link].linkage_tree, problem.state_counts));
    Belief belief{.cases = cases};
    size_t listed = entries;
    if (Below(2) == 0) {
      belief.support.resize((entries + 7) / 8);
      for (size_t entry = 0; entry < entries; ++entry) {
        const int bit = Below(10) == 0 ? 0 : 1;
        belief.support[entry / 8] |= bit << entry % 8;
        listed -= 1 - bit;
      }
    }
    belief.values = NewValues(listed * cases, 0.03);
    for (int index = 0; index < cases; ++index) belief.scales.push_back(Below(200) - 150);
    if (options_.max_exponent > 0 && Below(2) == 0) {
      for (size_t i = 0; i < belief.values.size(); ++i) {
        belief.exponents.push_back(Below(6) == 0 ? -Below(1500) : 0);
      }
    }
    beliefs[link] = std::make_shared<const Belief>(std::move(belief));
  }
  return beliefs;
}

std::shared_ptr<MemoryBudget> Budget(double bytes) { return std::make_shared<MemoryBudget>(bytes); }

Cases CaseOf(std::vector<Finding> findings, std::vector<Likelihood> likelihoods) {
  Cases cases{.findings = std::move(findings), .likelihoods = std::move(likelihoods)};
  cases.EndCase();
  return cases;
}

}  // namespace sepset::testing
