// Logs when trouble with the evidence begins and ends. It names agents, and no variable.
#pragma once

#include <string>

#include "agent/daemon/log.h"
#include "sepset/v1/control.pb.h"

namespace sepset {

// For one thread at a time.
class EvidenceLog {
 public:
  explicit EvidenceLog(const Log* log) : log_(log) {}

  // Logs what has changed since the last status.
  void Update(const v1::GetStatusResponse& status);

 private:
  const Log* log_;
  bool impossible_ = false;
  std::string agents_ignoring_evidence_;
};

}  // namespace sepset
