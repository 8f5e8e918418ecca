// Makes a valid Model from what a reader found, in whatever order the file has it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/formats/source.h"
#include "common/model/model.h"

namespace sepset::formats {

// How far from 1 the sum of a row of probabilities may be: 2%, and room for round-off.
inline constexpr double kMaxRowError = 0.02 + 1e-12;

// A table as the file gives it.
struct TableDraft {
  struct Part {
    enum class Kind {
      kChildFastest,  // The whole table, in the order of Variable::table.
      kChildSlowest,  // The whole table: the child, then the first parent, and so on.
      kRow,           // The row of the parents' states that its labels name.
      kDefault,       // Every row that no other part gives.
      kUniform,       // The whole table, which takes no numbers.
    };
    Kind kind;
    size_t at;
    size_t labels_end;
    size_t numbers_end;
  };

  // Closes the part whose labels and numbers were appended last.
  void EndPart(Part::Kind kind, size_t at) {
    parts.push_back({kind, at, labels.size(), numbers.size()});
  }
  // Starts on another table, in the same memory.
  void Reset(const Token& new_child);

  Token child;
  std::vector<Token> parents;
  std::vector<Part> parts;
  std::vector<Token> labels;
  std::vector<double> numbers;
};

// Refuses a name that Model does not allow, or a `count` of variables that is over the limit.
absl::Status CheckVariable(const Source& source, const Token& name, size_t count);

// The text of every token, except those of states, must outlive the builder.
class NetworkBuilder {
 public:
  enum class Rows { kProbabilities, kWeights };

  explicit NetworkBuilder(const Source& source, Rows rows = Rows::kProbabilities)
      : source_(source), rows_(rows) {}

  absl::Status AddVariable(const Token& name, std::span<const Token> states);
  // A table that names variables yet to come waits for Finish.
  absl::Status AddTable(const TableDraft& draft);
  absl::StatusOr<Model> Finish() &&;

  // Null if there is no such variable yet. The pointer is valid until the next AddVariable.
  const Variable* Find(std::string_view name) const;
  // The number of entries of the draft's table, if its variables are known and it is in bounds.
  absl::StatusOr<size_t> CountEntries(const TableDraft& draft) const;

 private:
  absl::Status Build(const TableDraft& draft);
  absl::Status CheckAcyclic() const;

  const Source& source_;
  Rows rows_;
  Model model_;
  // By variable, where the source has its table or, until that is read, its declaration.
  std::vector<size_t> error_offsets_;
  absl::flat_hash_map<std::string_view, VariableId> ids_;
  std::vector<TableDraft> waiting_;
  size_t entries_ = 0;
};

// Scales a row to sum to 1. A failure's message lacks its subject, as in "sums to 0.9", so that the
// caller can put the row's name before it.
absl::Status NormaliseRow(std::span<double> row, NetworkBuilder::Rows rows);

}  // namespace sepset::formats
