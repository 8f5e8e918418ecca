// Carver's events likelihood vectors, and the dataset vectors that say whose data they hold.
#pragma once

#include <absl/time/time.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace sepset {

// Of one agent's data. The default precedes every real one. An epoch is a count above some random
// bits, so that two starts from one backup differ.
struct DataVersion {
  uint64_t epoch = 0;
  uint64_t revision = 0;
  friend auto operator<=>(const DataVersion&, const DataVersion&) = default;
};

// A version of one agent's data.
struct Source {
  int agent = 0;  // Its place among all the agents, in name order.
  bool holds_back = false;
  bool has_scale = true;  // Otherwise its likelihoods have been divided by the largest.
  bool ignores_evidence = false;
  DataVersion version;
  int64_t unix_nanos = 0;           // When it was made, by its agent's date.
  int64_t steady_milliseconds = 0;  // The same, by this agent's steady clock.

  absl::Time as_of() const { return absl::FromUnixNanos(unix_nanos); }
  absl::Time made_at() const { return absl::FromUnixMillis(steady_milliseconds); }
  friend bool operator==(const Source& a, const Source& b) {
    return a.agent == b.agent && a.version == b.version;
  }
};

// In the order of the agents, each at most once.
using Dataset = std::vector<Source>;

// Natural logarithms, so that no number of readings underflows: case by case, then by joint state
// of the events. Empty stands for a likelihood of 1 throughout.
using Logs = std::vector<double>;

struct EventsVector {
  Dataset dataset;
  Logs logs;  // Of P(data | events).
};
using Factor = std::shared_ptr<const EventsVector>;

// Nothing is ever divided out, as a deterministic sensor's zeros could not be.
inline Logs Product(std::span<const Factor> factors) {
  Logs product;
  for (const Factor& factor : factors) {
    if (product.empty()) {
      product = factor->logs;
    } else {
      for (size_t i = 0; i < factor->logs.size(); ++i) product[i] += factor->logs[i];
    }
  }
  return product;
}

}  // namespace sepset
