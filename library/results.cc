#include <cmath>
#include <utility>

#include "common/base/text.h"
#include "common/model/troubleshooting.h"
#include "library/results_data.h"
#include "library/system_impl.h"

namespace sepset {
namespace {

absl::StatusOr<std::span<const double>> MarginalsOf(const Results::Data& data, size_t index) {
  if (index >= data.cases) {
    return InvalidArgument("there is no case {} among {}", index, Counted(data.cases, "case"));
  }
  const size_t states = data.reported->states();
  return std::span<const double>(data.marginals.get() + index * states, states);
}

}  // namespace

ReportedVariables::ReportedVariables(std::shared_ptr<const Catalogue> catalogue,
                                     const Catalogue::Copies& copies)
    : catalogue(std::move(catalogue)), variables(copies.begin(), copies.end()) {
  starts.reserve(copies.size() + 1);
  starts.push_back(0);
  for (const Catalogue::Copy* copy : copies) starts.push_back(starts.back() + copy->states.size());
}

Results::Results(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

size_t Results::cases() const { return data_->cases; }
std::span<const VariableInfo* const> Results::variables() const {
  return data_->reported->variables;
}
std::span<const double> Results::marginals() const {
  return {data_->marginals.get(), data_->cases * data_->reported->states()};
}
std::span<const double> Results::log_evidence() const { return data_->log_evidence; }
std::span<const int> Results::mpe() const { return data_->mpe; }
std::span<const double> Results::mpe_log_probability() const { return data_->mpe_log_probability; }
std::span<const Interpretation> Results::interpretations() const { return data_->interpretations; }

absl::StatusOr<std::span<const double>> Results::Posterior(std::string_view variable,
                                                           size_t case_index) const {
  SEPSET_ASSIGN_OR_RETURN(const auto marginals, MarginalsOf(*data_, case_index));
  const ReportedVariables& reported = *data_->reported;
  SEPSET_ASSIGN_OR_RETURN(const Catalogue::Copy* const named, reported.catalogue->Find(variable));
  const bool any_agent = named->event && !reported.catalogue->NamesOneCopy(variable, *named);
  std::vector<size_t> places;
  for (size_t i = 0; i < reported.variables.size(); ++i) {
    const Catalogue::Copy& copy = reported.copy(i);
    if (any_agent ? copy.id == named->id : &copy == named) places.push_back(i);
  }
  if (places.empty()) return NotFound("the query did not ask for {}", Quoted(variable));
  if (places.size() > 1) {
    return InvalidArgument("several agents decide {}; write one such as {}", Quoted(variable),
                           Quoted(reported.copy(places[0]).label));
  }
  return marginals.subspan(reported.starts[places[0]], reported.copy(places[0]).states.size());
}

absl::StatusOr<std::vector<Ranked>> Results::Rank(std::string_view state, size_t case_index) const {
  SEPSET_ASSIGN_OR_RETURN(const auto marginals, MarginalsOf(*data_, case_index));
  if (std::isinf(data_->log_evidence[case_index])) return ImpossibleEvidenceError();
  // Each copy has its own label and order of states.
  std::vector<Vocabulary::Entry> entries;
  for (const VariableInfo* variable : variables()) {
    entries.push_back({variable->label, variable->states});
  }
  const Vocabulary vocabulary(std::move(entries));
  SEPSET_ASSIGN_OR_RETURN(const std::vector<VariableId> all, vocabulary.FindAll({}));
  return RankByState(vocabulary, all, marginals, state);
}

}  // namespace sepset
