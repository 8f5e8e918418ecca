#include "common/model/formats/network_builder.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "common/base/suggest.h"
#include "common/base/text.h"
#include "common/model/limits.h"
#include "common/model/table_rows.h"

namespace sepset::formats {
namespace {

using Kind = TableDraft::Part::Kind;

std::optional<Token> FindRepeated(std::span<const Token> names) {
  std::vector<Token> sorted(names.begin(), names.end());
  std::ranges::sort(sorted, {}, [](const Token& name) { return std::pair(name.text, name.at); });
  const auto first = std::ranges::adjacent_find(sorted, {}, &Token::text);
  return first == sorted.end() ? std::nullopt : std::optional(first[1]);
}

absl::Status CheckName(const Source& source, const Token& name) {
  if (name.text.empty()) return source.Error(name.at, "a name is empty");
  if (name.text.size() > kMaxNameBytes) {
    return source.Error(name.at, "the name {} is over the limit of {} bytes", Quoted(name.text),
                        kMaxNameBytes);
  }
  if (!IsUtf8(name.text)) {
    return source.Error(name.at,
                        "the name {} is not UTF-8; convert the file, as with "
                        "`iconv -f windows-1252 -t utf-8`",
                        Quoted(name.text));
  }
  return absl::OkStatus();
}

// Puts the parts of a draft in their places in the table of `variable`, which has its full size.
class TableFiller {
 public:
  TableFiller(const Source& source, const Model& model, Variable& variable,
              NetworkBuilder::Rows rows)
      : source_(source),
        model_(model),
        variable_(variable),
        rows_(rows),
        width_(variable.states.size()),
        given_(variable.table.size() / width_),
        last_states_(variable.parents.size()) {}

  absl::Status Fill(const TableDraft& draft) {
    size_t labels_begin = 0;
    size_t numbers_begin = 0;
    for (const TableDraft::Part& part : draft.parts) {
      SEPSET_RETURN_IF_ERROR(
          Place(part, std::span(draft.labels).first(part.labels_end).subspan(labels_begin),
                std::span(draft.numbers).first(part.numbers_end).subspan(numbers_begin)));
      labels_begin = part.labels_end;
      numbers_begin = part.numbers_end;
    }
    for (size_t row = 0; row < given_.size(); ++row) {
      if (given_[row]) continue;
      if (default_.empty()) return RowError(draft.child.at, row, "is missing");
      SEPSET_RETURN_IF_ERROR(SetRow(default_at_, row, default_.data(), 1));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Place(const TableDraft::Part& part, std::span<const Token> labels,
                     std::span<const double> numbers) {
    const bool one_row = part.kind == Kind::kRow || part.kind == Kind::kDefault;
    const size_t needed = one_row ? width_ : variable_.table.size();
    if (part.kind != Kind::kUniform && numbers.size() != needed) {
      return source_.Error(part.at, "{} of {} needs {} numbers, but has {}",
                           one_row ? "a row" : "the table", Quoted(variable_.name), needed,
                           numbers.size());
    }
    if (part.kind == Kind::kRow) {
      SEPSET_ASSIGN_OR_RETURN(const size_t row, FindRow(part.at, labels));
      return SetRow(part.at, row, numbers.data(), 1);
    }
    if (part.kind == Kind::kDefault) {
      if (!default_.empty()) {
        return source_.Error(part.at, "{} has two default rows", Quoted(variable_.name));
      }
      default_ = numbers;
      default_at_ = part.at;
      return absl::OkStatus();
    }
    const double uniform = 1.0 / width_;
    for (size_t row = 0; row < given_.size(); ++row) {
      SEPSET_RETURN_IF_ERROR(part.kind == Kind::kUniform ? SetRow(part.at, row, &uniform, 0)
                             : part.kind == Kind::kChildFastest
                                 ? SetRow(part.at, row, &numbers[row * width_], 1)
                                 : SetRow(part.at, row, &numbers[row], given_.size()));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> FindRow(size_t at, std::span<const Token> labels) {
    if (labels.size() != variable_.parents.size()) {
      return source_.Error(at, "a row of {} names {} states for {} parents", Quoted(variable_.name),
                           labels.size(), variable_.parents.size());
    }
    size_t row = 0;
    for (size_t i = 0; i < labels.size(); ++i) {
      const Variable& parent = model_.variables[variable_.parents[i]];
      // Rows mostly come in order, so the search starts at the state of the row before.
      size_t& state = last_states_[i];
      for (const size_t start = state; parent.states[state] != labels[i].text;) {
        if (++state == parent.states.size()) state = 0;
        if (state != start) continue;
        return source_.Error(at, "in the table of {}, the parent {} has no state {}{}",
                             Quoted(variable_.name), Quoted(parent.name), Quoted(labels[i].text),
                             Suggest(labels[i].text, parent.states));
      }
      row = row * parent.states.size() + state;
    }
    return row;
  }

  absl::Status SetRow(size_t at, size_t row, const double* numbers, size_t stride) {
    if (given_[row]) return RowError(at, row, "is given twice");
    given_[row] = true;
    const std::span<double> entries = std::span(variable_.table).subspan(row * width_, width_);
    // Adding zero turns -0 into 0.
    for (size_t i = 0; i < width_; ++i) entries[i] = numbers[i * stride] + 0.0;
    const absl::Status status = NormaliseRow(entries, rows_);
    return status.ok() ? status : RowError(at, row, MessageOf(status));
  }

  absl::Status RowError(size_t at, size_t row, std::string_view fault) const {
    const std::vector<int> states = ParentStates(model_, variable_.parents, row);
    std::string given;
    for (size_t i = 0; i < states.size(); ++i) {
      const Variable& parent = model_.variables[variable_.parents[i]];
      given +=
          fmt::format("{}{}={}", i == 0 ? " for " : ", ", parent.name, parent.states[states[i]]);
    }
    return source_.Error(at, "the row of {}{} {}", Quoted(variable_.name), given, fault);
  }

  const Source& source_;
  const Model& model_;
  Variable& variable_;
  NetworkBuilder::Rows rows_;
  size_t width_;
  std::vector<bool> given_;
  std::vector<size_t> last_states_;
  std::span<const double> default_;
  size_t default_at_ = 0;
};

}  // namespace

void TableDraft::Reset(const Token& new_child) {
  child = new_child;
  parents.clear();
  parts.clear();
  labels.clear();
  numbers.clear();
}

absl::Status CheckVariable(const Source& source, const Token& name, size_t count) {
  if (count > kMaxVariables) {
    return source.Error(name.at, "the model is over the limit of {} variables", kMaxVariables);
  }
  return CheckName(source, name);
}

absl::Status NormaliseRow(std::span<double> row, NetworkBuilder::Rows rows) {
  double sum = 0;
  for (const double entry : row) {
    if (entry < 0) return InvalidArgument("holds the negative number {}", entry);
    sum += entry;
  }
  const double error = std::abs(sum - 1);
  // Leave a row alone that sums to 1 but for round-off. Dividing it would change its last digits
  // each time that it is saved and read.
  if (error <= row.size() * std::numeric_limits<double>::epsilon()) return absl::OkStatus();
  if (!std::isfinite(sum)) return InvalidArgument("holds a number that is not finite");
  if (sum == 0) return InvalidArgument("is all zeros");
  if (rows == NetworkBuilder::Rows::kProbabilities && error > kMaxRowError) {
    return InvalidArgument("sums to {:.6g}, which is more than 2% from 1", sum);
  }
  for (double& entry : row) entry /= sum;
  return absl::OkStatus();
}

absl::Status NetworkBuilder::AddVariable(const Token& name, std::span<const Token> states) {
  SEPSET_RETURN_IF_ERROR(CheckVariable(source_, name, ids_.size() + 1));
  if (states.empty() || states.size() > kMaxStates) {
    return source_.Error(name.at, "{} has {} states, but needs from 1 to {}", Quoted(name.text),
                         states.size(), kMaxStates);
  }
  if (!ids_.emplace(name.text, ids_.size()).second) {
    return source_.Error(name.at, "{} is declared twice", Quoted(name.text));
  }
  error_offsets_.push_back(name.at);
  Variable& variable = model_.variables.emplace_back(Variable{.name = std::string(name.text)});
  variable.states.reserve(states.size());
  for (const Token& state : states) {
    if (state.text.empty()) {
      return source_.Error(state.at, "a state of {} has no name", Quoted(name.text));
    }
    SEPSET_RETURN_IF_ERROR(CheckName(source_, state));
    variable.states.emplace_back(state.text);
  }
  if (const std::optional<Token> twice = FindRepeated(states)) {
    return source_.Error(twice->at, "{} has the state {} twice", Quoted(name.text),
                         Quoted(twice->text));
  }
  return absl::OkStatus();
}

const Variable* NetworkBuilder::Find(std::string_view name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? nullptr : &model_.variables[found->second];
}

absl::Status NetworkBuilder::AddTable(const TableDraft& draft) {
  const auto known = [&](const Token& name) { return ids_.contains(name.text); };
  if (known(draft.child) && std::ranges::all_of(draft.parents, known)) return Build(draft);
  waiting_.push_back(draft);
  return absl::OkStatus();
}

absl::StatusOr<size_t> NetworkBuilder::CountEntries(const TableDraft& draft) const {
  const Token& child = draft.child;
  if (draft.parents.size() > kMaxParents) {
    return source_.Error(child.at, "{} is over the limit of {} parents", Quoted(child.text),
                         kMaxParents);
  }
  size_t entries = 1;
  for (size_t i = 0; i <= draft.parents.size(); ++i) {
    const Token& name = i == 0 ? child : draft.parents[i - 1];
    const Variable* variable = Find(name.text);
    if (variable == nullptr) {
      std::vector<std::string_view> names;
      names.reserve(model_.variables.size());
      for (const Variable& each : model_.variables) names.push_back(each.name);
      return source_.Error(name.at, "the table of {} names {}, which is not declared{}",
                           Quoted(child.text), Quoted(name.text), Suggest(name.text, names));
    }
    entries *= variable->states.size();
    if (entries > kMaxTableEntries - entries_) {
      return source_.Error(child.at, "the table of {} takes the model over the limit of {} entries",
                           Quoted(child.text), kMaxTableEntries);
    }
  }
  return entries;
}

absl::Status NetworkBuilder::Build(const TableDraft& draft) {
  SEPSET_ASSIGN_OR_RETURN(const size_t entries, CountEntries(draft));
  const VariableId id = ids_.at(draft.child.text);
  Variable& variable = model_.variables[id];
  if (!variable.table.empty()) {
    return source_.Error(draft.child.at, "{} has two tables", Quoted(variable.name));
  }
  if (const std::optional<Token> twice = FindRepeated(draft.parents)) {
    return source_.Error(twice->at, "{} has the parent {} twice", Quoted(variable.name),
                         Quoted(twice->text));
  }
  for (const Token& parent : draft.parents) variable.parents.push_back(ids_.at(parent.text));
  variable.table.resize(entries);
  entries_ += entries;
  error_offsets_[id] = draft.child.at;
  return TableFiller(source_, model_, variable, rows_).Fill(draft);
}

absl::Status NetworkBuilder::CheckAcyclic() const {
  enum class Mark : char { kNew, kOnPath, kDone };
  struct Step {
    VariableId variable;
    size_t parents_seen;
  };
  const std::vector<Variable>& variables = model_.variables;
  std::vector<Mark> marks(variables.size(), Mark::kNew);
  std::vector<Step> path;  // Each is a parent of the one before.
  for (VariableId start = 0; start < variables.size(); ++start) {
    if (marks[start] == Mark::kNew) path.push_back({start, 0});
    while (!path.empty()) {
      auto& [child, seen] = path.back();
      if (seen == variables[child].parents.size()) {
        marks[child] = Mark::kDone;
        path.pop_back();
        continue;
      }
      marks[child] = Mark::kOnPath;
      const VariableId parent = variables[child].parents[seen++];
      if (marks[parent] == Mark::kNew) path.push_back({parent, 0});
      if (marks[parent] != Mark::kOnPath) continue;
      std::string cycle = variables[parent].name;
      for (; path.back().variable != parent; path.pop_back()) {
        cycle += " -> " + variables[path.back().variable].name;
      }
      return source_.Error(error_offsets_[parent], "the arcs form a directed cycle: {} -> {}",
                           cycle, variables[parent].name);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Model> NetworkBuilder::Finish() && {
  for (const TableDraft& draft : waiting_) SEPSET_RETURN_IF_ERROR(Build(draft));
  if (model_.variables.empty()) return source_.Error(0, "the file declares no variables");
  for (size_t id = 0; id < model_.variables.size(); ++id) {
    if (model_.variables[id].table.empty()) {
      return source_.Error(error_offsets_[id], "{} has no table",
                           Quoted(model_.variables[id].name));
    }
  }
  SEPSET_RETURN_IF_ERROR(CheckAcyclic());
  return std::move(model_);
}

}  // namespace sepset::formats
