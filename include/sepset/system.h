// The way into the library: a compiled model, or system of models, that answers questions in this
// process. docs/library.md has an example.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/export.h"
#include "sepset/network.h"
#include "sepset/query.h"
#include "sepset/ranking.h"
#include "sepset/results.h"
#include "sepset/topology.h"

namespace sepset {

struct LoadOptions {
  // Compiling takes no longer than about this many cases can repay. 0 means very many.
  double expected_cases = 0;
  int threads = 0;       // The most that one call computes on. 0 means every core.
  std::stop_token stop;  // A request to stop ends the loading with kCancelled.
};

// Turns a stream of answers into text. See System::Stream.
struct CaseWriter {
  // Appends the text of some cases, which `cases_before` others precede. It is called on several
  // threads at once.
  std::function<void(const Results& cases, int64_t cases_before, std::string& text)> format;
  // Takes those texts one at a time and in order, with the number of cases done so far. A failure
  // ends the stream.
  std::function<absl::Status(std::string_view text, int64_t done)> write;
};

// It keeps no evidence, so any number of threads may call it at once. A copy is cheap and shares
// the compiled model.
//
// Failures have a message for the user, and one of these codes: kNotFound for a file, variable or
// state that does not exist; kInvalidArgument for other bad input; kFailedPrecondition for
// impossible evidence, or a model that cannot be compiled; kResourceExhausted beyond a limit.
class SEPSET_EXPORT System {
 public:
  // From a system file whose agents are models, or from one model's file.
  static absl::StatusOr<System> Load(const std::filesystem::path& file,
                                     const LoadOptions& options = {});
  // From one network, whose agent is called `agent`.
  static absl::StatusOr<System> Create(const Network& network, const LoadOptions& options = {},
                                       const std::string& agent = "network");
  // From several, by agent. An agent that has no entry in `networks` reads its `model` file.
  static absl::StatusOr<System> Create(const Topology& topology,
                                       const std::map<std::string, Network>& networks,
                                       const LoadOptions& options = {});

  const Topology& topology() const;
  // Each variable once. In a sensor field, each agent's copy of an event is a variable.
  std::span<const VariableInfo* const> variables() const;
  // The variables that the results of this query report.
  absl::StatusOr<std::vector<const VariableInfo*>> Select(const Query& query) const;

  // Answers one case, and fails if its evidence is impossible.
  absl::StatusOr<Results> Ask(const Query& query) const;
  // Answers many. An impossible case is marked in the results, and leaves the others alone.
  absl::StatusOr<Results> Run(const CaseTable& cases, const Query& query) const;
  // Answers a file of cases (docs/formats.md) of any length in constant memory. "-" is standard
  // input. Returns a note for the user if some rows were skipped, and otherwise "".
  absl::StatusOr<std::string> Stream(const std::filesystem::path& cases, const Query& query,
                                     const CaseWriter& writer) const;

  // Ranks the query's variables by what observing each is expected to tell about the targets, given
  // the query's evidence.
  absl::StatusOr<TestRanking> RankTests(const std::vector<std::string>& targets,
                                        const Query& query) const;
  // Draws cases of the query's variables from their exact joint posterior. The same seed gives the
  // same cases.
  absl::StatusOr<CaseTable> Sample(size_t cases, uint64_t seed, const Query& query = {}) const;

  // For Sepset's own programs, which can also put a System over agents that run as daemons.
  class Impl;
  explicit System(std::shared_ptr<const Impl> impl);
  const Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

}  // namespace sepset
