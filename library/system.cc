// The questions that a System answers. Each looks up its names, and hands cases to a Batcher.
#include "sepset/system.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/base/text.h"
#include "common/model/case_reader.h"
#include "common/model/troubleshooting.h"
#include "library/batcher.h"
#include "library/case_stream.h"
#include "library/sampling.h"

namespace sepset {
namespace {

constexpr int kNotObserved = -1;

template <typename Use>
std::invoke_result_t<Use, const Batcher&> WithBatcher(const System::Impl& system,
                                                      const Query& query, const Use& use) {
  SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copies reported, system.catalogue().Select(query));
  SEPSET_ASSIGN_OR_RETURN(ResolvedEvidence evidence,
                          ResolveEvidence(system.catalogue(), query.evidence));
  return use(Batcher(system, reported, std::move(evidence), query.mpe, query.stop));
}

// A column of a CaseTable, with its values looked up.
struct ResolvedColumn {
  int StateIn(size_t row) const {
    const int code = codes.empty() ? row : codes[row];
    return code < 0 ? kNotObserved : states[code];
  }

  VariableId variable;
  std::vector<int> states;  // By value.
  std::span<const int> codes;
};

absl::StatusOr<std::vector<ResolvedColumn>> ResolveColumns(const Catalogue& catalogue,
                                                           const CaseTable& table) {
  std::vector<ResolvedColumn> columns;
  absl::flat_hash_map<const Catalogue::Copy*, std::string_view> names;
  for (const auto& [name, values, codes] : table.columns) {
    SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copy* const copy, catalogue.Find(name));
    if (const auto [earlier, added] = names.emplace(copy, name); !added) {
      return InvalidArgument("{} and {} are the same variable", Quoted(earlier->second),
                             Quoted(name));
    }
    const size_t rows = codes.empty() ? values.size() : codes.size();
    if (rows != table.cases && table.cases > 0) {
      return InvalidArgument("the column {} has {} for {}", Quoted(name), Counted(rows, "value"),
                             Counted(table.cases, "case"));
    }
    if (!codes.empty() && std::cmp_greater_equal(std::ranges::max(codes), values.size())) {
      return InvalidArgument("the column {} has a code beyond its values", Quoted(name));
    }
    ResolvedColumn& column = columns.emplace_back(ResolvedColumn{copy->id, {}, codes});
    for (const std::string& value : values) {
      SEPSET_ASSIGN_OR_RETURN(const std::optional<int> state,
                              catalogue.vocabulary().FindStateOrGap(copy->id, value));
      column.states.push_back(state.value_or(kNotObserved));
    }
  }
  return columns;
}

}  // namespace

System::System(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

const Topology& System::topology() const { return impl_->fleet().system(); }

std::span<const VariableInfo* const> System::variables() const { return impl_->variables(); }

absl::StatusOr<std::vector<const VariableInfo*>> System::Select(const Query& query) const {
  SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copies copies, impl_->catalogue().Select(query));
  return std::vector<const VariableInfo*>(copies.begin(), copies.end());
}

absl::StatusOr<Results> System::Ask(const Query& query) const {
  absl::StatusOr<Results> results = WithBatcher(
      *impl_, query, [](const Batcher& batcher) { return batcher.Answer(OneEmptyCase()); });
  if (results.ok() && std::isinf(results->log_evidence()[0])) return ImpossibleEvidenceError();
  return results;
}

absl::StatusOr<Results> System::Run(const CaseTable& cases, const Query& query) const {
  SEPSET_ASSIGN_OR_RETURN(const auto columns, ResolveColumns(impl_->catalogue(), cases));
  const auto make = [&](size_t first, size_t end) {
    Cases batch;
    batch.findings.reserve((end - first) * columns.size());
    for (size_t row = first; row < end; ++row) {
      for (const ResolvedColumn& column : columns) {
        const int state = column.StateIn(row);
        if (state != kNotObserved) batch.findings.push_back({column.variable, state});
      }
      batch.EndCase();
    }
    return batch;
  };
  return WithBatcher(*impl_, query,
                     [&](const Batcher& batcher) { return batcher.AnswerAll(cases.cases, make); });
}

absl::StatusOr<std::string> System::Stream(const std::filesystem::path& cases, const Query& query,
                                           const CaseWriter& writer) const {
  const BatchSizing sizing = impl_->SizingFor(EstimateCaseCount(cases));
  return WithBatcher(*impl_, query, [&](const Batcher& batcher) -> absl::StatusOr<std::string> {
    SEPSET_ASSIGN_OR_RETURN(const std::unique_ptr<CaseReader> reader,
                            CaseReader::Open(cases, impl_->catalogue().vocabulary()));
    SEPSET_RETURN_IF_ERROR(RunCaseStream({.read = [&] { return reader->Read(sizing.batch_cases); },
                                          .batcher = batcher,
                                          .writer = writer,
                                          .sizing = sizing}));
    return reader->Warning();
  });
}

absl::StatusOr<TestRanking> System::RankTests(const std::vector<std::string>& targets,
                                              const Query& query) const {
  const Catalogue& catalogue = impl_->catalogue();
  SEPSET_ASSIGN_OR_RETURN(const ResolvedEvidence evidence,
                          ResolveEvidence(catalogue, query.evidence));
  const auto infer = [&](const Cases& cases,
                         std::span<const VariableId> variables) -> absl::StatusOr<Posteriors> {
    Catalogue::Copies homes;
    for (const VariableId variable : variables) homes.push_back(&catalogue.home(variable));
    SEPSET_ASSIGN_OR_RETURN(
        const Results results,
        Batcher(*impl_, homes, evidence, /*mpe=*/false, query.stop).Answer(cases));
    SEPSET_RETURN_IF_ERROR(CheckOneAnswer(results));
    Posteriors posteriors{{results.log_evidence().begin(), results.log_evidence().end()},
                          {results.marginals().begin(), results.marginals().end()}};
    std::ranges::replace_if(posteriors.marginals, [](double p) { return std::isnan(p); }, 0.0);
    return posteriors;
  };
  const TestQuestion question{OneEmptyCase(), targets, query.variables,
                              impl_->SizingFor(kMaxTargetStates).batch_cases};
  return RankByInformation(catalogue.vocabulary(), question, infer);
}

absl::StatusOr<CaseTable> System::Sample(size_t cases, uint64_t seed, const Query& query) const {
  return SampleCases(*impl_, cases, seed, query);
}

}  // namespace sepset
