// Recognises the UAI files that aGrUM and pgmpy write. Both order a table's entries differently
// from the format, and neither names itself in the file, so such a file would silently be read as a
// different network.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/model/formats/source.h"

namespace sepset::formats {

// Of a scope's variables, from the one that changes slowest in the table to the fastest:
//   the format   first parent, ..., last parent, child
//   aGrUM        last parent, ..., first parent, child
//   pgmpy        child, last parent, ..., first parent
// A file is refused only if its writer's order gives other tables than the format's.
class UaiOrderCheck {
 public:
  explicit UaiOrderCheck(const Source& source) : source_(source) {}

  // `rest` is the text after a scope. All the scopes come before the first table.
  void AddScope(std::string_view rest);
  // `sizes` are the state counts of the scope, and `numbers` the whole table as the file has it.
  void AddTable(size_t at, std::span<const size_t> sizes, std::span<const double> numbers);

  // An error that names the writer and the remedy, if the file is by one of the two.
  absl::Status Finish() const;

 private:
  bool HasLayoutOfPgmpy() const;

  const Source& source_;
  size_t scopes_ = 0;
  bool all_scopes_commented_ = true;
  // The place of the first table that the writer's order changes.
  std::optional<size_t> agrum_differs_at_;
  std::optional<size_t> pgmpy_differs_at_;
  // The furthest that a row's sum is from 1 in each order, in the tables that pgmpy's changes.
  double format_error_ = 0;
  double pgmpy_error_ = 0;
};

}  // namespace sepset::formats
