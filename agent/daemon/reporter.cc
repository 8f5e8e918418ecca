#include "agent/daemon/reporter.h"

#include "sepset/v1/control.pb.h"

namespace sepset {
namespace {

using Role = Caller::Role;

std::string_view NameOf(const Caller& caller) {
  if (caller.role == Role::kNeighbour) return caller.name;
  if (caller.role == Role::kCoordinator) return "(coordinator)";
  return caller.role == Role::kOwner ? "(owner)" : "(stranger)";
}

Log::Level LevelOf(const GrpcServer::FinishedCall& call) {
  if (call.caller.role == Role::kOwner) return Log::Level::kDebug;
  if (!call.status.ok()) return Log::Level::kWarning;
  return call.method == "Configure" || call.method == "Build" ? Log::Level::kInfo
                                                              : Log::Level::kDebug;
}

}  // namespace

void Reporter::OnSent(std::string_view neighbour, const Message& message) {
  if (audit_ != nullptr) CheckRecorded(audit_->Record(neighbour, message));
  if (metrics_ != nullptr) metrics_->CountSent(neighbour, message);
}

void Reporter::OnFinished(const GrpcServer::FinishedCall& call) {
  const Role role = call.caller.role;
  if (role == Role::kNeighbour || role == Role::kCoordinator) {
    if (metrics_ != nullptr) metrics_->CountServed(call);
    if (audit_ != nullptr && !call.status.ok()) {
      const std::string_view neighbour = role == Role::kNeighbour ? NameOf(call.caller) : "";
      CheckRecorded(audit_->RecordError(neighbour, call.method, call.status));
    }
  }
  if (!log_->Wants(LevelOf(call))) return;
  // Logs are often shipped elsewhere, and the owner's errors name private variables.
  log_->Write(LevelOf(call), "served",
              {{"method", call.method},
               {"caller", NameOf(call.caller)},
               {"code", absl::StatusCodeToString(call.status.code())},
               {"seconds", fmt::format("{:.6f}", absl::ToDoubleSeconds(call.duration))},
               {"error", role == Role::kOwner ? "" : MessageOf(call.status)}});
}

template <typename Request, typename Response>
void Reporter::RecordResponses(const Router& agent, Router& served) {
  served.AddUnary<Request, Response>(
      [this, &agent](const CallContext& context, const Request& request, Response* response) {
        absl::Status status = agent.Dispatch(context, request, response);
        if (status.ok()) CheckRecorded(audit_->Record("", *response));
        return status;
      });
}

void Reporter::RecordControl(const Router& agent, Router& served) {
  if (audit_ == nullptr) return;
  RecordResponses<v1::GetStatusRequest, v1::GetStatusResponse>(agent, served);
  RecordResponses<v1::ConfigureRequest, v1::ConfigureResponse>(agent, served);
  RecordResponses<v1::VerifyRequest, v1::VerifyResponse>(agent, served);
  RecordResponses<v1::TriangulateRequest, v1::TriangulateResponse>(agent, served);
  RecordResponses<v1::BuildRequest, v1::BuildResponse>(agent, served);
  RecordResponses<v1::CommunicateRequest, v1::CommunicateResponse>(agent, served);
}

void Reporter::CheckRecorded(const absl::Status& status) {
  const bool was_failing = audit_failing_.exchange(!status.ok());
  if (status.ok() || was_failing) return;
  log_->Write(Log::Level::kError, "cannot keep the audit record", {{"error", MessageOf(status)}});
}

}  // namespace sepset
