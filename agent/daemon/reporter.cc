#include "agent/daemon/reporter.h"

#include <utility>

#include "sepset/v1/control.pb.h"

namespace sepset {
namespace {

using Role = Caller::Role;

std::string_view NameOf(const Caller& caller) {
  if (caller.role == Role::kNeighbour) return caller.name;
  if (caller.role == Role::kCoordinator) return "(coordinator)";
  return caller.role == Role::kOwner ? "(owner)" : "(stranger)";
}

}  // namespace

void Reporter::OnSent(std::string_view neighbour, const Message& message,
                      const Audit::Layout& layout) {
  if (audit_ != nullptr) CheckRecorded(audit_->Record(neighbour, message, layout));
  if (metrics_ != nullptr) metrics_->CountSent(neighbour, message);
}

void Reporter::OnFinished(const GrpcServer::FinishedCall& call) {
  const Role role = call.caller.role;
  if (role == Role::kNeighbour || role == Role::kCoordinator) {
    if (metrics_ != nullptr) metrics_->CountServed(call);
    if (audit_ != nullptr) Record(call);
  }
  const Log::Level level = LevelOf(call);
  if (!log_->Wants(level)) return;
  // Logs are often shipped elsewhere, and the owner's errors name private variables.
  log_->Write(level, "served",
              {{"method", call.method},
               {"caller", NameOf(call.caller)},
               {"code", absl::StatusCodeToString(call.status.code())},
               {"seconds", fmt::format("{:.6f}", absl::ToDoubleSeconds(call.duration))},
               {"error", role == Role::kOwner ? "" : MessageOf(call.status)}});
}

// Records errors, and responses to the coordinator. Responses to neighbours come through OnSent.
void Reporter::Record(const GrpcServer::FinishedCall& call) {
  const bool neighbour = call.caller.role == Role::kNeighbour;
  if (!call.status.ok()) {
    CheckRecorded(
        audit_->RecordError(neighbour ? NameOf(call.caller) : "", call.method, call.status));
  } else if (!neighbour && call.response != nullptr &&
             call.response->GetDescriptor()->file() ==
                 v1::GetStatusResponse::descriptor()->file()) {
    CheckRecorded(audit_->Record("", *call.response));
  }
}

// A neighbour tries again every second, so a failure that repeats is a warning only once.
Log::Level Reporter::LevelOf(const GrpcServer::FinishedCall& call) {
  if (call.caller.role == Role::kOwner) return Log::Level::kDebug;
  const std::string key = fmt::format("{} {}", NameOf(call.caller), call.method);
  const MutexLock lock(mutex_);
  const bool repeated = std::exchange(last_outcomes_[key], call.status) == call.status;
  if (!call.status.ok()) return repeated ? Log::Level::kDebug : Log::Level::kWarning;
  return call.method == "Configure" || call.method == "Build" ? Log::Level::kInfo
                                                              : Log::Level::kDebug;
}

void Reporter::CheckRecorded(const absl::Status& status) {
  const bool was_failing = audit_failing_.exchange(!status.ok());
  if (status.ok() || was_failing) return;
  log_->Write(Log::Level::kError, "cannot keep the audit record", {{"error", MessageOf(status)}});
}

}  // namespace sepset
