// Takes cases through a system's agents. Each agent loads its part of a batch, all communicate once
// for the whole batch, and then each gives its answers. A single question is a batch of one.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <vector>

#include "common/base/mutex.h"
#include "library/evidence.h"
#include "library/results_data.h"
#include "library/system_impl.h"

namespace sepset {

// For one query. Thread-safe; batches under way at the same time keep different agents busy.
// Findings are in the catalogue's vocabulary, and the cases carry no likelihoods of their own.
class Batcher {
 public:
  // `system` must outlive the batcher. `evidence` holds in every case.
  Batcher(const System::Impl& system, const Catalogue::Copies& reported, ResolvedEvidence evidence,
          bool mpe, std::stop_token stop);

  absl::StatusOr<Results> Answer(const Cases& cases) const;
  // The two halves of Answer. Taking the results a few at a time saves a copy of a large batch.
  using Responses = std::vector<v1::TakeAnswersResponse>;
  absl::StatusOr<Responses> AskAgents(const Cases& cases) const;
  Results ResultsOf(const Responses& responses, size_t first, size_t end) const;
  // Any number of cases, in batches of the best size and on several threads. `make` gives those
  // from `first` up to `end`.
  using MakeCases = std::function<Cases(size_t first, size_t end)>;
  absl::StatusOr<Results> AnswerAll(size_t cases, const MakeCases& make) const;

 private:
  // Some numbers that follow each other both in an agent's answer to a case and in the results.
  struct Range {
    size_t from = 0;
    size_t to = 0;
    size_t size = 0;
  };
  // Where one agent's answers go.
  struct Part {
    std::vector<uint32_t> queried;
    std::vector<Range> marginals;
    std::vector<Range> explanation;
    size_t states = 0;
  };
  // Some cases of a batch, and the row of the results at which they go.
  struct Rows {
    size_t first = 0;
    size_t count = 0;
    size_t to = 0;
  };

  static void Extend(std::vector<Range>& ranges, Range next);

  std::shared_ptr<Results::Data> NewResults(size_t cases) const;
  std::vector<v1::LoadCasesRequest> Requests(const Cases& cases, uint64_t batch) const;
  absl::StatusOr<Responses> Exchange(const Cases& cases) const;
  absl::Status CheckShape(const Responses& responses, size_t cases) const;
  // Several threads may write to the same results, each to rows of its own.
  void Copy(const Responses& responses, Rows rows, Results::Data& data) const;
  void CopyInterpretations(const Responses& responses, Rows rows, Results::Data& data) const;

  const System::Impl& system_;
  const std::shared_ptr<const ReportedVariables> reported_;
  const ResolvedEvidence evidence_;
  const bool mpe_;
  const std::stop_token stop_;
  std::vector<Part> parts_;  // By agent.
  // Held to write the `exact` and `missing` of an Interpretation, which all its batches share.
  mutable Mutex coverage_mutex_;
};

// A table of one case without findings, for a query whose evidence is all its own.
inline Cases OneEmptyCase() { return {.ends = {0}}; }

}  // namespace sepset
