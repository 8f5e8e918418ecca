#include "common/engine/program.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace sepset::inference {
namespace {

using TableScopes = std::span<const std::span<const VariableId>>;

// A block of about this many terms repays its set-up, and what it reads stays in the first cache.
constexpr double kBlockTerms = 128;
// A row of about this many terms repays the loading and storing of its output.
constexpr double kRowTerms = 16;
// Tiles pay in a step with this many terms, if each matrix product has this many entries.
constexpr double kLeastMatrixTerms = 128;
constexpr double kLeastMatrixEntries = 3;
// Longer sums are cut into repeats of about this length, so that a tile's operands stay in cache.
constexpr double kMatrixTerms = 32;
// A table with this many entries does not stay in the nearer caches.
constexpr double kStreamedEntries = 4096;

// Whether a step does so little with each entry of a large table that only reading it in order
// matters.
bool IsStreamed(const Domain& domain, const Scope& variables, TableScopes tables) {
  double largest = 0;
  for (const auto table : tables) largest = std::max(largest, domain.Entries(table));
  return largest >= kStreamedEntries && domain.Entries(variables) <= 2 * largest;
}

// The variables that vary within a block: the fastest if the step is streamed. Otherwise, first
// enough summed ones to make long rows, then those that add least to the entries that a block
// touches.
Scope InnerVariables(const Domain& domain, const Scope& variables, const Scope& output,
                     TableScopes tables) {
  const double entries = domain.Entries(variables);
  if (entries <= 2 * kBlockTerms) return variables;
  const double wanted = std::max(kBlockTerms, std::sqrt(entries) / 4);
  const double wanted_row = std::min(kRowTerms, entries / domain.Entries(output));
  std::vector<double> touched(tables.size(), 1);
  const auto growth = [&](size_t table, VariableId variable) {
    const bool held = std::ranges::find(tables[table], variable) != tables[table].end();
    return held ? domain.states(variable) : 1;
  };
  Scope inner;
  if (IsStreamed(domain, variables, tables)) {
    for (auto next = variables.rbegin(); domain.Entries(inner) < wanted; ++next)
      inner.push_back(*next);
  }
  while (domain.Entries(inner) < wanted) {
    const bool summed_only = domain.Entries(inner) < wanted_row;
    VariableId best = -1;
    double least = std::numeric_limits<double>::infinity();
    for (const VariableId variable : variables) {
      if (Contains(inner, variable) || (summed_only && Contains(output, variable))) continue;
      double cost = 0;
      for (size_t table = 0; table < tables.size(); ++table) {
        if (growth(table, variable) > 1) cost += touched[table];
      }
      // A tie goes to the faster variable, whose entries are nearer to each other.
      if (cost <= least) {
        least = cost;
        best = variable;
      }
    }
    for (size_t table = 0; table < tables.size(); ++table) touched[table] *= growth(table, best);
    inner.push_back(best);
  }
  return inner;
}

// Null unless enough outputs share their operands.
std::unique_ptr<MatrixProgram> AsMatrices(const Domain& domain, const Scope& variables,
                                          TableScopes tables) {
  if (domain.Entries(variables) < kLeastMatrixTerms) return nullptr;
  // The larger input is read once, and the smaller one again for each tile of rows.
  const int larger = domain.Entries(tables[1]) < domain.Entries(tables[2]) ? 1 : 0;
  const std::array ordered = {tables[0], tables[1 + larger], tables[2 - larger]};
  const auto [output, left, right] = ordered;
  Scope in_blocks, in_rows, in_columns, summed;
  for (const VariableId variable : variables) {
    if (!Contains(output, variable)) {
      summed.push_back(variable);
    } else if (!Contains(right, variable)) {
      in_rows.push_back(variable);
    } else {
      (Contains(left, variable) ? in_blocks : in_columns).push_back(variable);
    }
  }
  if (domain.Entries(in_rows) * domain.Entries(in_columns) < kLeastMatrixEntries) return nullptr;

  std::span<const VariableId> in_terms = summed;
  while (in_terms.size() > 1 && domain.Entries(in_terms.subspan(1)) >= kMatrixTerms) {
    in_blocks.push_back(in_terms.front());
    in_terms = in_terms.subspan(1);
  }
  return std::make_unique<MatrixProgram>(MatrixProgram{
      .left = larger,
      .repeats = static_cast<uint32_t>(domain.Entries(summed) / domain.Entries(in_terms)),
      .blocks = domain.Offsets(in_blocks, ordered),
      .rows = domain.Offsets(in_rows, std::array{output, left}),
      .columns = domain.Offsets(in_columns, std::array{output, right}),
      .terms = domain.Offsets(in_terms, std::array{left, right})});
}

}  // namespace

size_t Program::bytes() const {
  size_t offsets = blocks.size() + terms.size();
  if (matrices != nullptr) {
    offsets += matrices->blocks.size() + matrices->rows.size() + matrices->columns.size() +
               matrices->terms.size();
  }
  return sizeof(Program) + sizeof(uint32_t) * offsets + sizeof(Row) * rows.size();
}

std::pair<size_t, size_t> Program::Find(uint32_t output) const {
  if (blocks.size() == width() + 1) return {0, output};
  for (size_t index = 0;; index += repeats) {
    const uint32_t rest = output - *block(index);
    if (rest > rows.back().output) continue;
    const auto row = std::ranges::lower_bound(rows, rest, {}, &Row::output);
    if (row->output == rest) return {index, row - rows.begin()};
  }
}

Program DenseProgram(const Domain& domain, const Scope& variables, TableScopes tables,
                     const double* weights) {
  const Scope output(tables[0].begin(), tables[0].end());
  const Scope inner = InnerVariables(domain, variables, output, tables);
  Scope in_blocks, in_repeats, in_rows, in_terms;
  for (const VariableId variable : variables) {
    if (Contains(inner, variable)) {
      (Contains(output, variable) ? in_rows : in_terms).push_back(variable);
    } else {
      (Contains(output, variable) ? in_blocks : in_repeats).push_back(variable);
    }
  }

  Program program{.inputs = static_cast<int>(tables.size()) - (weights == nullptr ? 1 : 2),
                  .weights = weights,
                  .repeats = static_cast<uint32_t>(domain.Entries(in_repeats))};
  in_blocks.insert(in_blocks.end(), in_repeats.begin(), in_repeats.end());
  program.blocks = domain.Offsets(in_blocks, tables);
  const auto row_terms = static_cast<uint32_t>(domain.Entries(in_terms));
  const std::vector<uint32_t> outputs = domain.Offsets(in_rows, tables.first(1));
  program.rows.resize(outputs.size());
  for (uint32_t row = 0; row < outputs.size(); ++row) {
    program.rows[row] = {outputs[row], (row + 1) * row_terms};
  }
  in_rows.insert(in_rows.end(), in_terms.begin(), in_terms.end());
  program.terms = domain.Offsets(in_rows, tables.subspan(1));
  if (program.inputs == 2 && weights == nullptr && !IsStreamed(domain, variables, tables)) {
    program.matrices = AsMatrices(domain, variables, tables);
  }
  return program;
}

Program SparseProgram(std::span<const uint32_t> entries, int sides, int output_side,
                      uint32_t output_size, const double* weights) {
  Program program{.inputs = sides - 1, .weights = weights};
  const size_t width = program.width();
  program.blocks.resize(width + 1);
  program.rows.resize(output_size);
  program.terms.resize(entries.size() / (width + 1) * width);

  // A counting sort by output, during which each row's `end` moves up from its start.
  for (size_t at = output_side; at < entries.size(); at += width + 1) {
    ++program.rows[entries[at]].end;
  }
  uint32_t start = 0;
  for (uint32_t output = 0; output < output_size; ++output) {
    const uint32_t terms = program.rows[output].end;
    program.rows[output] = {output, start};
    start += terms;
  }
  for (size_t at = 0; at < entries.size(); at += width + 1) {
    const uint32_t* entry = &entries[at];
    uint32_t* term = &program.terms[width * program.rows[entry[output_side]].end++];
    for (int i = 0; i < width; ++i) term[i] = entry[i < output_side ? i : i + 1];
  }
  return program;
}

}  // namespace sepset::inference
