#include "common/rpc/router.h"

#include <google/protobuf/descriptor.pb.h>

#include "common/rpc/call_history.h"

namespace sepset {
namespace {

struct AllowedCaller {
  Caller::Role role;
  std::string_view description;
};

AllowedCaller AllowedCallerOf(const google::protobuf::ServiceDescriptor& service) {
  if (service.name() == "PeerService") return {Caller::Role::kNeighbour, "a neighbour"};
  if (service.name() == "ControlService") return {Caller::Role::kCoordinator, "the coordinator"};
  return {Caller::Role::kOwner, "the agent's owner"};
}

// Wraps a handler so that it refuses callers whom the method's service is not for.
template <typename... Args>
void Restrict(const google::protobuf::MethodDescriptor* method,
              std::function<absl::Status(const CallContext&, Args...)>& handler) {
  if (!handler) return;
  handler = [method, allowed = AllowedCallerOf(*method->service()), inner = std::move(handler)](
                const CallContext& context, Args... args) {
    if (context.caller.role == allowed.role) return inner(context, args...);
    return PermissionDenied("only {} may call {}", allowed.description, method->name());
  };
}

}  // namespace

const google::protobuf::MethodDescriptor* MethodFor(const google::protobuf::Descriptor* request) {
  const google::protobuf::FileDescriptor& file = *request->file();
  for (int s = 0; s < file.service_count(); ++s) {
    for (int m = 0; m < file.service(s)->method_count(); ++m) {
      if (file.service(s)->method(m)->input_type() == request) return file.service(s)->method(m);
    }
  }
  return nullptr;
}

bool IsSafeToRepeat(const google::protobuf::MethodDescriptor& method) {
  return method.options().idempotency_level() !=
         google::protobuf::MethodOptions::IDEMPOTENCY_UNKNOWN;
}

Router::Router() : history_(std::make_shared<CallHistory>()) {}

void Router::Add(const google::protobuf::Descriptor* request, Route route) {
  route.method = MethodFor(request);
  if (route.unary && !IsSafeToRepeat(*route.method)) {
    route.unary = [history = history_, method = route.method, inner = std::move(route.unary)](
                      const CallContext& context, const Message& request, Message* response) {
      if (context.call_id == 0) return inner(context, request, response);
      return history->RunOnce(context, *method, response,
                              [&] { return inner(context, request, response); });
    };
  }
  Restrict(route.method, route.unary);
  Restrict(route.method, route.stream);
  routes_[request] = std::move(route);
}

absl::Status Router::Dispatch(const CallContext& context, const Message& request,
                              Message* response) const {
  const auto route = routes_.find(request.GetDescriptor());
  if (route == routes_.end() || !route->second.unary) {
    return absl::UnimplementedError("this agent has no such method");
  }
  return route->second.unary(context, request, response);
}

}  // namespace sepset
