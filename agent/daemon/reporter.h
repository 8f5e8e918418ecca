// Passes the daemon's traffic to the log, the audit record and the metrics.
#pragma once

#include <atomic>
#include <map>
#include <string>
#include <string_view>

#include "agent/audit/audit.h"
#include "agent/daemon/log.h"
#include "agent/daemon/metrics.h"
#include "common/base/mutex.h"
#include "common/grpc/grpc_server.h"

namespace sepset {

// Thread-safe.
class Reporter {
 public:
  // `audit` and `metrics` may be null. All must outlive the reporter.
  Reporter(const Log* log, Audit* audit, Metrics* metrics)
      : log_(log), audit_(audit), metrics_(metrics) {}

  void OnSent(std::string_view neighbour, const Message& message, const Audit::Layout& layout);
  void OnFinished(const GrpcServer::FinishedCall& call);

 private:
  void Record(const GrpcServer::FinishedCall& call);
  Log::Level LevelOf(const GrpcServer::FinishedCall& call);
  void CheckRecorded(const absl::Status& status);

  const Log* log_;
  Audit* audit_;
  Metrics* metrics_;
  std::atomic<bool> audit_failing_ = false;
  Mutex mutex_;
  // By caller and method.
  std::map<std::string, absl::Status> last_outcomes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
