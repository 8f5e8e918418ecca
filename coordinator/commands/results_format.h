// The library's results, as `sepset run` prints them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/cli/answer_format.h"
#include "common/cli/csv_format.h"
#include "sepset/system.h"

namespace sepset {

// Thread-safe.
class ResultsFormat {
 public:
  enum class Kind { kText, kJson, kCsv };

  // The layout that the query must have.
  static Query::Layout LayoutFor(Kind kind);
  // `variables` are those that the query reports.
  ResultsFormat(Kind kind, const System& system, std::span<const VariableInfo* const> variables,
                bool mpe);

  // What comes before the first case.
  std::string Header() const { return csv_ ? csv_->header() : ""; }
  // The only case, with some remarks. A row of CSV has none.
  std::string OneCase(const Results& results, const Remarks& remarks) const;
  // As CaseWriter::format.
  void AppendCases(const Results& results, int64_t cases_before, std::string& out) const;

 private:
  // How much of a case's results is one agent's.
  struct Share {
    size_t variables = 0;
    size_t states = 0;
  };
  // By agent, what each interpretation rests on.
  using Coverage = std::vector<std::shared_ptr<const Remarks>>;

  Coverage CoverageOf(const Results& results) const;
  // Nothing if the case is impossible. The answer points into both arguments.
  std::optional<CaseAnswer> AnswerTo(const Results& results, size_t index,
                                     const Coverage& coverage) const;
  void Append(const CaseAnswer& answer, std::string& out) const;

  Kind kind_;
  std::vector<std::string> agents_by_name_;
  std::vector<Share> shares_;  // By agent.
  std::optional<AnswerFormat> answer_;
  std::optional<CsvFormat> csv_;
};

}  // namespace sepset
