// Maps incoming calls to their handlers, and lets only the right kind of caller use each service.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "common/rpc/transport.h"

namespace sepset {

// Who is calling, as the transport has established.
struct Caller {
  enum class Role { kStranger, kNeighbour, kCoordinator, kOwner };

  Role role = Role::kStranger;
  std::string name;  // Of a neighbour.
};

// Lets a server reuse the bytes that the router keeps for repeats of a call, and so saves it from
// serialising the response a second time.
struct SerialisedResponse {
  const Message* message = nullptr;          // The response that the server passes to the route.
  std::shared_ptr<const std::string> bytes;  // Stays null unless the router serialises `message`.
};

struct CallContext {
  Caller caller;
  // A steady time, a little before the caller's own deadline, so that a nested call that fails
  // leaves time to say so.
  absl::Time deadline = absl::InfiniteFuture();
  // Shared by a unary call and its repeats. 0 if the caller never repeats a call.
  uint64_t call_id = 0;
  std::stop_token stop;                               // As in Call.
  SerialisedResponse* serialised_response = nullptr;  // May be null.
};

// The server's end of a streaming call.
class ServerStream {
 public:
  virtual ~ServerStream() = default;
  // False once the client has sent its last request, or gone.
  virtual bool Read(Message* request) = 0;
  // False once the client has gone.
  virtual bool Write(const Message& response) = 0;
  virtual bool cancelled() const = 0;
};

// The method that takes this type of request. Each method has a type of its own.
const google::protobuf::MethodDescriptor* MethodFor(const google::protobuf::Descriptor* request);
// Whether the .proto file marks it as idempotent, so that a repeat need not be recognised.
bool IsSafeToRepeat(const google::protobuf::MethodDescriptor& method);

class CallHistory;

// A unary handler runs once for each call id: a repeat waits for the first call and gets its
// outcome. Methods whose proto gives an idempotency_level run again instead. Copies of a router
// share what they remember. Thread-safe once every handler has been added.
class Router {
 public:
  struct Route {
    const google::protobuf::MethodDescriptor* method = nullptr;
    // One of these is set. Each refuses a caller whose role the method's service is not for.
    std::function<absl::Status(const CallContext&, const Message&, Message*)> unary;
    std::function<absl::Status(const CallContext&, ServerStream&)> stream;
  };
  using Routes = absl::flat_hash_map<const google::protobuf::Descriptor*, Route>;

  Router();

  // `handler` is called as handler(context, request, &response).
  template <typename Request, typename Response, typename Handler>
  void AddUnary(Handler handler) {
    Add(Request::descriptor(),
        {.unary = [handler = std::move(handler)](const CallContext& context, const Message& request,
                                                 Message* response) {
          return handler(context, static_cast<const Request&>(request),
                         static_cast<Response*>(response));
        }});
  }

  // For a method that streams in either direction, or both.
  template <typename Request>
  void AddStream(std::function<absl::Status(const CallContext&, ServerStream&)> handler) {
    Route route;
    route.stream = std::move(handler);
    Add(Request::descriptor(), std::move(route));
  }

  // For a handler that takes any type of message. Fills in the route's method.
  void Add(const google::protobuf::Descriptor* request, Route route);

  absl::Status Dispatch(const CallContext& context, const Message& request,
                        Message* response) const;

  // By request type.
  const Routes& routes() const { return routes_; }

 private:
  std::shared_ptr<CallHistory> history_;
  Routes routes_;
};

}  // namespace sepset
