// Small problems for the engine, and a referee for its answers.
#pragma once

#include <deque>
#include <memory>
#include <random>
#include <vector>

#include "common/engine/engine.h"
#include "common/engine/plan.h"
#include "tests/support/enumeration.h"

namespace sepset::testing {

using Beliefs = std::vector<std::shared_ptr<const Belief>>;

// A problem together with the values that it points to.
class Subnet {
 public:
  explicit Subnet(std::vector<int> state_counts);
  Subnet(Subnet&&) = default;

  void AddFactor(std::vector<VariableId> scope, std::vector<double> values);
  // Builds the junction tree, and a link for each d-sepset. It comes after the last AddFactor.
  void Connect(const std::vector<std::vector<VariableId>>& d_sepsets = {});
  std::unique_ptr<Engine> Compile(const inference::Tuning& tuning = {}) const;

  // Asks for every belief, and about every variable.
  Question Everything(const Cases& cases, const Beliefs& incoming,
                      Semiring semiring = Semiring::kSum) const;
  // Compares all of an answer with enumeration. An explanation must be of every variable.
  void Check(const Question& question, const Answer& answer) const;

  Problem problem;

 private:
  // One case's table for each linkage, with the states in their own order.
  std::vector<std::vector<long double>> Decode(const Belief& belief, int link, int index) const;
  Enumeration Joint(const Question& question, int index, int without_link) const;
  void CheckBelief(const Question& question, int link, int index, const Belief& belief) const;

  std::deque<std::vector<double>> values_;
  std::vector<VariableId> variables_;
};

class Generator {
 public:
  struct Options {
    int variables = 7;
    int max_states = 3;
    int max_scope = 3;
    int links = 0;
    double zeros = 0;      // The share of the factors' values that are zero.
    int max_exponent = 0;  // Some values are multiplied by ten to a power up to this far from 0.
  };

  Generator(int seed, const Options& options) : random_(seed), options_(options) {}

  Subnet NewSubnet();
  Cases NewCases(const Problem& problem, int count);
  // Not in the unique form, and null for some links.
  Beliefs NewBeliefs(const Problem& problem, int cases);
  int Below(int bound) { return static_cast<int>(random_() % bound); }

 private:
  std::vector<double> NewValues(size_t count, double zeros);
  std::vector<int> Sample(int count, int bound);

  std::mt19937 random_;
  Options options_;
};

std::shared_ptr<MemoryBudget> Budget(double bytes);

// One case.
Cases CaseOf(std::vector<Finding> findings, std::vector<Likelihood> likelihoods = {});

}  // namespace sepset::testing
