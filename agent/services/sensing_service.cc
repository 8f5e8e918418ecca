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

absl::Status ComparePriors(AgentState& agent, const CallContext& context,
                           const v1::ComparePriorsRequest& request,
                           v1::ComparePriorsResponse* response) {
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
