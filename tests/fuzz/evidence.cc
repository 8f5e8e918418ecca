// Cases as CSV and as UAI evidence, typed observations, and the lines of a feed.

#include <algorithm>
#include <cmath>

#include "common/model/case_reader.h"
#include "common/model/reading_parser.h"
#include "tests/fuzz/support.h"

namespace sepset::fuzz {
namespace {

// The names hold what the syntax also uses, and some differ only in case, form or agent.
const Vocabulary& Names(bool one_model) {
  static const Vocabulary one({{"fuel", {"wood", "gas"}}, {"clay", {"red", "grey", "white"}}});
  static const Vocabulary several({{"fuel", {"wood", "gas"}, {"kiln", "yard"}},
                                   {"clay", {"red", "Red", "NA"}, {"kiln"}},
                                   {"clay", {"1", "1.0", "07"}, {"yard"}},
                                   {"a=b", {"c=d", "(0, 1]", "x:1"}, {"kiln"}},
                                   {"km/h", {"é", "\"fast\"", "two\nlines"}, {"yard"}},
                                   {"#0", {"only"}, {"yard"}},
                                   {"0", {"0", "1"}, {"kiln"}},
                                   {"1", {"fuel", "0"}, {"kiln"}}});
  return one_model ? one : several;
}

void Check(const Vocabulary& names, const Retraction& retraction) {
  Require(retraction.variable >= 0 && retraction.variable < names.entries().size());
}

void Check(const Vocabulary& names, const Finding& finding) {
  Require(finding.state >= 0 && finding.state < names.entries().at(finding.variable).states.size());
}

void Check(const Vocabulary& names, const Likelihood& likelihood) {
  Require(likelihood.weights.size() == names.entries().at(likelihood.variable).states.size());
  for (const double weight : likelihood.weights) Require(weight >= 0 && std::isfinite(weight));
}

template <typename Evidence>
void CheckTyped(const Vocabulary& names, const absl::StatusOr<Evidence>& evidence) {
  evidence.ok() ? Check(names, *evidence) : RequireReadable(evidence.status());
}

void CheckCases(const std::filesystem::path& file, const Vocabulary& names) {
  const auto reader = CaseReader::Open(file, names);
  if (!reader.ok()) return RequireLocated(reader.status(), file);
  while (true) {
    const absl::StatusOr<Cases> cases = (*reader)->Read(3);
    if (!cases.ok()) return RequireLocated(cases.status(), file);
    if (cases->size() == 0) return;
    Require(cases->size() <= 3 && cases->ends.back() == cases->findings.size());
    for (const Finding& finding : cases->findings) Check(names, finding);
  }
}

std::pair<std::vector<Reading>, absl::Status> Feed(std::string_view bytes, size_t piece) {
  ReadingParser parser("feed", Names(false));
  std::vector<Reading> readings;
  for (;; bytes.remove_prefix(std::min(piece, bytes.size()))) {
    const absl::Status status = parser.Add(bytes.substr(0, piece), readings);
    if (!status.ok() || bytes.empty()) return {readings, status};
  }
}

void CheckEvidence(std::string_view bytes) {
  const Vocabulary& names = Names(false);
  CheckCases(AsFile("cases.csv", bytes), names);
  const std::filesystem::path evid = AsFile("cases.evid", bytes);
  for (const bool one_model : {false, true}) CheckCases(evid, Names(one_model));

  CheckTyped(names, names.ParseFinding(bytes));
  CheckTyped(names, names.ParseLikelihood(bytes));

  const auto fed = Feed(bytes, bytes.size());
  Require(fed == Feed(bytes, 1), "a feed depends on how its bytes arrive");
  if (!fed.second.ok()) RequireLocated(fed.second, "feed");
  for (const Reading& reading : fed.first) {
    std::visit([&](const auto& each) { Check(names, each); }, reading);
  }
}

}  // namespace
}  // namespace sepset::fuzz

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  sepset::fuzz::CheckEvidence({data, size});
  return 0;
}
