// Output for people.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sepset {

// Such as "0.7500  ███████████████". Only 0 and 1 themselves print as 0 and 1, and the number
// always has the same width, so these line up in a left-aligned column.
std::string ProbabilityBar(double probability);

// Columns that line up on a terminal. Every cell is made printable.
class Table {
 public:
  struct Column {
    std::string heading;  // If all are empty, there is no line of headings.
    bool align_right = false;
  };

  explicit Table(const std::vector<Column>& columns);

  // Missing cells are empty.
  void AddRow(std::vector<std::string> cells);
  // One line for each row.
  std::string ToString() const;

 private:
  std::vector<Column> columns_;
  std::vector<int> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace sepset
