// What is asked of a system.
#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <vector>

namespace sepset {

// Names and states are matched as docs/formats.md says under "Names in evidence". A variable may be
// written "agent/name", which tells apart private variables that have the same name.

// What is known of one variable: its state, or else a likelihood.
struct Observation {
  std::string variable;
  // "", "?", "*", "NA", "N/A", "#N/A" and "NaN" mean that it is not observed, unless it has such a
  // state.
  std::string state;
  // A weight for each state: how well that state explains what was seen.
  std::vector<double> likelihood;
  // The states that those weights belong to. Empty means the variable's own order.
  std::vector<std::string> likelihood_states;
};

// Several observations of one variable all count.
using Evidence = std::vector<Observation>;

struct Query {
  // Which agents' copies of a variable are reported, and in what order. In a sensor field, an event
  // is always reported by each agent that decides it, since they may disagree.
  enum class Layout {
    kAsNamed,    // Each variable once, in the order in which they are named.
    kByAgent,    // Each variable once, agent by agent.
    kEveryCopy,  // A shared variable at every agent that holds it, agent by agent.
  };

  std::vector<std::string> variables;  // Empty means all.
  Evidence evidence;                   // In a batch, it holds in every case.
  bool mpe = false;                    // Also find the most probable explanation.
  // False reports no variable, for when only the probability of the evidence is wanted.
  bool report_variables = true;
  Layout layout = Layout::kAsNamed;
  std::stop_token stop;  // A request to stop ends the call with kCancelled.
};

// Independent cases, column by column.
struct CaseTable {
  struct Column {
    std::string variable;
    // States, or the marks for "not observed" that Observation lists.
    std::vector<std::string> values;
    // For each case a position in `values`, or -1 for "not observed". If this is empty, `values`
    // has one entry for each case.
    std::vector<int> codes;
  };

  size_t cases = 0;
  std::vector<Column> columns;
};

}  // namespace sepset
