// The Peer calls of sensor interpretation.
#include "agent/services/services.h"

namespace sepset {
namespace {

// Neighbours need the same system file, but not the same compilation: one may have been away.
template <typename Request, typename Response, typename Handler>
absl::Status ServeInField(const AgentState& agent, const Field* field, const CallContext& context,
                          const Request& request, Response* response, Handler handler) {
  if (field == nullptr || field->settings().field() != request.field()) {
    return WrongCompilation(agent.options().name);
  }
  const Neighbourhood& neighbourhood = field->neighbourhood();
  return neighbourhood.Serve(context.caller, neighbourhood.compilation(), request, *response,
                             handler);
}

// Whichever end of the link has missed a commit learns of it from the other's call.
template <typename Request>
void ReconcileCompilations(AgentState& agent, const CallContext& context, const Request& request) {
  agent.FollowNeighbour(request.compilation_in_use());
  const auto interpreter = agent.interpreter();
  if (interpreter == nullptr || request.compilation_in_use() == 0) return;
  const Field& field = interpreter->field();
  const int link = field.neighbourhood().LinkTo(context.caller.name);
  if (link != kNoLink && request.field() != field.settings().field() &&
      request.compilation_in_use() < field.neighbourhood().compilation()) {
    interpreter->live().Retry(link);
  }
}

absl::Status ComparePriors(AgentState& agent, const CallContext& context,
                           const v1::ComparePriorsRequest& request,
                           v1::ComparePriorsResponse* response) {
  ReconcileCompilations(agent, context, request);
  std::shared_ptr<Field> field = agent.latest_field();
  const auto interpreter = agent.interpreter();
  if (interpreter && field && field->settings().field() != request.field()) {
    field = interpreter->shared_field();
  }
  return ServeInField(agent, field.get(), context, request, response,
                      [&](int link) { return field->Answer(link, request); });
}

absl::Status ShareVectors(AgentState& agent, const CallContext& context,
                          const v1::ShareVectorsRequest& request,
                          v1::ShareVectorsResponse* response) {
  ReconcileCompilations(agent, context, request);
  const auto interpreter = agent.interpreter();
  return ServeInField(agent, interpreter ? &interpreter->field() : nullptr, context, request,
                      response, [&](int link) -> absl::Status {
                        SEPSET_ASSIGN_OR_RETURN(const auto station,
                                                interpreter->Find(request.batch()));
                        return station->Answer(link, request, response);
                      });
}

}  // namespace

void AddSensingService(AgentState& agent, Router& router) {
  AddMethod(agent, router, ComparePriors);
  AddMethod(agent, router, ShareVectors);
}

}  // namespace sepset
