#include "agent/daemon/evidence_log.h"

#include <utility>

namespace sepset {

void EvidenceLog::Update(const v1::GetStatusResponse& status) {
  if (std::exchange(impossible_, status.impossible_evidence()) != status.impossible_evidence()) {
    log_->Write(impossible_ ? Log::Level::kError : Log::Level::kInfo,
                impossible_ ? "the evidence is impossible" : "the evidence is possible again");
  }
  std::string agents;
  for (const v1::Stale& part : status.stale()) {
    if (part.ignores_evidence()) agents += (agents.empty() ? "" : ",") + part.agent();
  }
  if (std::exchange(agents_ignoring_evidence_, agents) == agents) return;
  log_->Write(agents.empty() ? Log::Level::kInfo : Log::Level::kWarning,
              agents.empty() ? "all stored evidence fits again" : "stored evidence is ignored",
              {{"agents", agents}});
}

}  // namespace sepset
