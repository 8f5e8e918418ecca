#include "common/model/absorb.h"

#include <gtest/gtest.h>

#include <random>

#include "common/model/moral_graph.h"
#include "tests/support/enumeration.h"

namespace sepset {
namespace {

// Its rows are not normalised, which absorbing does not depend on.
Model RandomWeights(std::mt19937& random) {
  Model model;
  for (VariableId id = 0; id < 6; ++id) {
    Variable variable{.states = std::vector<std::string>(1 + random() % 3)};
    size_t entries = variable.states.size();
    for (VariableId parent = 0; parent < id; ++parent) {
      if (random() % 3 == 0) continue;
      variable.parents.push_back(parent);
      entries *= model.variables[parent].states.size();
    }
    std::ranges::shuffle(variable.parents, random);
    while (variable.table.size() < entries) variable.table.push_back(1 + random() % 100);
    model.variables.push_back(variable);
  }
  return model;
}

std::vector<long double> JointWith(const Cases& evidence, const Model& model) {
  testing::Enumeration joint(StateCounts(model));
  std::vector<VariableId> all;
  for (const Variable& variable : model.variables) {
    all.push_back(all.size());
    std::vector<VariableId> family = variable.parents;
    family.push_back(all.back());
    EXPECT_EQ(variable.table.size(), joint.Entries(family));
    joint.Multiply(family, variable.table);
  }
  joint.Observe(evidence, 0);
  return joint.SumOnto(all);
}

TEST(Absorb, CutsTheArcsOutOfObservedVariablesAndKeepsTheJointWithTheEvidence) {
  for (int seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Model model = RandomWeights(random);
    Cases evidence;
    // A variable may come twice, and so make the evidence impossible.
    for (int left = random() % 5; left > 0; --left) {
      const VariableId variable = random() % model.variables.size();
      evidence.findings.push_back(
          {variable, static_cast<int>(random() % model.variables[variable].states.size())});
    }
    evidence.EndCase();

    Model absorbed = model;
    AbsorbFindings(evidence.findings, absorbed);
    EXPECT_EQ(JointWith(evidence, absorbed), JointWith(evidence, model));
    for (const Finding& finding : evidence.findings) {
      for (const Variable& child : absorbed.variables) {
        EXPECT_EQ(std::ranges::count(child.parents, finding.variable), 0);
      }
    }
  }
}

}  // namespace
}  // namespace sepset
