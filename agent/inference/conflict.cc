#include "agent/inference/conflict.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <numeric>

namespace sepset {
namespace {

constexpr absl::Duration kSearchTime = absl::Seconds(2);
constexpr size_t kMaxNamesShown = 10;

// Tries leaving out a range of the observations and messages. If the rest are still impossible, the
// range stays out; otherwise each half of it is tried in turn. A conflict of k among n items takes
// about 2k log n tests.
class ConflictSearch {
 public:
  ConflictSearch(const Cases& evidence, int messages, const Clock& clock, ImpossibilityTest test)
      : evidence_(evidence),
        clock_(clock),
        deadline_(clock.Steady() + kSearchTime),
        test_(test),
        kept_(evidence.findings.size() + evidence.likelihoods.size() + messages, true) {}

  Conflict Find() && {
    Narrow(0, kept_.size());
    Conflict conflict;
    const Cases cases = Kept(conflict.messages);
    for (const Finding& finding : cases.findings) conflict.observed.push_back(finding.variable);
    for (const Likelihood& soft : cases.likelihoods) conflict.observed.push_back(soft.variable);
    return conflict;
  }

 private:
  void Narrow(size_t first, size_t end) {
    if (first == end || clock_.Steady() > deadline_) return;
    std::fill(kept_.begin() + first, kept_.begin() + end, false);
    std::vector<int> messages;
    if (const Cases cases = Kept(messages); test_(cases, messages)) return;
    std::fill(kept_.begin() + first, kept_.begin() + end, true);
    if (end - first == 1) return;
    // The messages are at the end of the list. Trying to drop them first favours a conflict among
    // the owner's own observations, which the owner can retract.
    const size_t middle = std::midpoint(first, end);
    Narrow(middle, end);
    Narrow(first, middle);
  }

  Cases Kept(std::vector<int>& messages) const {
    Cases cases;
    size_t item = 0;
    for (const Finding& finding : evidence_.findings) {
      if (kept_[item++]) cases.findings.push_back(finding);
    }
    for (const Likelihood& likelihood : evidence_.likelihoods) {
      if (kept_[item++]) cases.likelihoods.push_back(likelihood);
    }
    cases.EndCase();
    for (int message = 0; item < kept_.size(); ++message) {
      if (kept_[item++]) messages.push_back(message);
    }
    return cases;
  }

  const Cases& evidence_;
  const Clock& clock_;
  const absl::Time deadline_;
  const ImpossibilityTest test_;
  std::vector<bool> kept_;  // The findings, then the likelihoods, then the messages.
};

std::string Listed(std::vector<std::string> names) {
  if (names.size() > kMaxNamesShown) {
    const size_t more = names.size() - kMaxNamesShown;
    names.resize(kMaxNamesShown);
    names.push_back(fmt::format("and {} more", more));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

Conflict FindConflict(const Cases& evidence, int messages, const Clock& clock,
                      ImpossibilityTest impossible) {
  return ConflictSearch(evidence, messages, clock, impossible).Find();
}

absl::Status ImpossibleEvidence(const Model& model, std::span<const VariableId> observed,
                                std::span<const std::string> others) {
  std::vector<std::string> names;
  names.reserve(observed.size());
  for (const VariableId id : observed) names.push_back(model.variables[id].name);
  const std::string theirs = Listed({others.begin(), others.end()});
  constexpr std::string_view kLead = "the evidence is impossible: it has probability zero";
  if (names.empty()) {
    return FailedPrecondition("{}; the conflict lies in {}, so another agent must retract some",
                              kLead, theirs);
  }
  if (others.empty()) {
    return FailedPrecondition("{}; the conflict lies in what is observed of {}; retract some of it",
                              kLead, Listed(names));
  }
  return FailedPrecondition(
      "{}; what is observed of {} conflicts with {}; retract some of it, here or at another agent",
      kLead, Listed(names), theirs);
}

}  // namespace sepset
