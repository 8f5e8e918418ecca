#include "common/model/troubleshooting.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/suggest.h"
#include "common/base/text.h"

namespace sepset {
namespace {

// Values that differ only by rounding keep the order of the model.
void SortRanking(std::vector<Ranked>& ranking) {
  std::ranges::stable_sort(ranking, std::greater(),
                           [](const Ranked& ranked) { return static_cast<float>(ranked.value); });
}

double Surprise(double probability) {
  return probability > 0 ? -probability * std::log2(probability) : 0;
}

double Entropy(std::span<const double> distribution) {
  double bits = 0;
  for (const double probability : distribution) bits += Surprise(probability);
  return bits;
}

// Takes a variable's marginal off the front of `marginals`.
std::span<const double> TakeMarginal(const Vocabulary& vocabulary, VariableId variable,
                                     std::span<const double>& marginals) {
  const auto marginal = marginals.first(vocabulary.entries()[variable].states.size());
  marginals = marginals.subspan(marginal.size());
  return marginal;
}

std::vector<int> PossibleStates(std::span<const double> marginal) {
  std::vector<int> states;
  for (int state = 0; state < marginal.size(); ++state) {
    if (marginal[state] > 0) states.push_back(state);
  }
  return states;
}

// The joint states of the targets, apart from those that a marginal rules out.
class Hypotheses {
 public:
  void AddTarget(VariableId variable, std::vector<int> states) {
    count_ *= states.size();
    targets_.emplace_back(variable, std::move(states));
  }
  double count() const { return count_; }

  // Each is a case, together with the evidence.
  Cases Slice(int first, int most, const Cases& evidence) const {
    Cases cases{.likelihoods = evidence.likelihoods};
    for (int number = first; number < count_ && cases.size() < most; ++number) {
      std::ranges::copy(evidence.findings, std::back_inserter(cases.findings));
      size_t rest = number;
      for (const auto& [variable, states] : targets_) {
        cases.findings.push_back({variable, states[rest % states.size()]});
        rest /= states.size();
      }
      cases.EndCase();
    }
    return cases;
  }

 private:
  std::vector<std::pair<VariableId, std::vector<int>>> targets_;
  double count_ = 1;
};

}  // namespace

absl::StatusOr<std::vector<Ranked>> RankByState(const Vocabulary& vocabulary,
                                                std::span<const VariableId> variables,
                                                std::span<const double> marginals,
                                                std::string_view state) {
  std::vector<Ranked> ranking;
  std::set<std::string_view> others;
  for (const VariableId variable : variables) {
    const std::span<const double> marginal = TakeMarginal(vocabulary, variable, marginals);
    if (vocabulary.MatchingStates(variable, state).empty()) {
      const std::vector<std::string>& states = vocabulary.entries()[variable].states;
      others.insert(states.begin(), states.end());
      continue;
    }
    SEPSET_ASSIGN_OR_RETURN(const int index, vocabulary.FindState(variable, state));
    ranking.push_back({vocabulary.Label(variable), marginal[index]});
  }
  if (ranking.empty()) {
    return NotFound("no variable to be ranked has the state {}{}", Quoted(state),
                    Suggest(state, others));
  }
  SortRanking(ranking);
  return ranking;
}

// I(X; T) = H(X) - sum over t of P(t) H(X | t), so one case for each t serves every candidate X.
absl::StatusOr<TestRanking> RankByInformation(const Vocabulary& vocabulary,
                                              const TestQuestion& question,
                                              const Inference& infer) {
  if (question.targets.empty()) return InvalidArgument("name at least one target");
  SEPSET_ASSIGN_OR_RETURN(const auto targets, vocabulary.FindAll(question.targets));
  SEPSET_ASSIGN_OR_RETURN(auto candidates, vocabulary.FindAll(question.candidates));
  if (question.candidates.empty()) {
    std::erase_if(candidates, [&](VariableId id) { return std::ranges::count(targets, id) > 0; });
  }

  SEPSET_ASSIGN_OR_RETURN(const Posteriors of_targets, infer(question.evidence, targets));
  const double log_evidence = of_targets.log_evidence[0];
  if (std::isinf(log_evidence)) {
    return FailedPrecondition("the evidence is impossible: it has probability zero");
  }
  Hypotheses hypotheses;
  std::span<const double> marginals = of_targets.marginals;
  for (const VariableId target : targets) {
    hypotheses.AddTarget(target, PossibleStates(TakeMarginal(vocabulary, target, marginals)));
  }
  if (hypotheses.count() > kMaxTargetStates) {
    return ResourceExhausted(
        "the targets have {:.6g} joint states, and the limit is {}; choose fewer, such as the "
        "likeliest faults",
        hypotheses.count(), kMaxTargetStates);
  }

  TestRanking ranking;
  std::vector<VariableId> tests;
  SEPSET_ASSIGN_OR_RETURN(const Posteriors of_candidates, infer(question.evidence, candidates));
  marginals = of_candidates.marginals;
  for (const VariableId candidate : candidates) {
    const std::span<const double> marginal = TakeMarginal(vocabulary, candidate, marginals);
    if (PossibleStates(marginal).size() < 2) continue;
    tests.push_back(candidate);
    ranking.tests.push_back({vocabulary.Label(candidate), Entropy(marginal)});
  }

  for (int first = 0; first < hypotheses.count(); first += question.batch_size) {
    SEPSET_ASSIGN_OR_RETURN(
        const Posteriors given,
        infer(hypotheses.Slice(first, question.batch_size, question.evidence), tests));
    marginals = given.marginals;
    for (const double log_joint : given.log_evidence) {
      const double weight = std::exp(log_joint - log_evidence);
      ranking.target_bits += Surprise(weight);
      for (size_t i = 0; i < tests.size(); ++i) {
        ranking.tests[i].value -= weight * Entropy(TakeMarginal(vocabulary, tests[i], marginals));
      }
    }
  }
  // Where the truth is zero, the subtraction leaves rounding errors of either sign.
  constexpr double kNoise = 1e-11;
  for (Ranked& test : ranking.tests) test.value = test.value < kNoise ? 0 : test.value;
  if (ranking.target_bits < kNoise) ranking.target_bits = 0;
  SortRanking(ranking.tests);
  return ranking;
}

}  // namespace sepset
