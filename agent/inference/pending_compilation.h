// The two stages of a compilation before it is put to use, in either mode: PendingCompilation while
// the agents work on it together, and BuiltCompilation once this agent can go on alone.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <variant>

#include "agent/compile/structure.h"
#include "agent/inference/inference_mode.h"

namespace sepset {

class BuiltCompilation {
 public:
  virtual ~BuiltCompilation() = default;

  // All that must be stored to build it again.
  virtual const Structure& structure() const = 0;
  // Must succeed before Start. Only the owner may see why it fails.
  virtual absl::Status CompileEngine(const std::stop_token& stop) = 0;
  virtual std::shared_ptr<InferenceMode> Start(const InferenceInputs& inputs) const = 0;
};

template <typename Request, typename Response>
struct PeerCall {
  const Request* request;
  Response* response;
};

// A neighbour's call in one of the cooperative steps of the exact mode.
using CompileCall =
    std::variant<PeerCall<v1::ShareInterfaceRequest, v1::ShareInterfaceResponse>,
                 PeerCall<v1::ShareParentsRequest, v1::ShareParentsResponse>,
                 PeerCall<v1::ShareClaimsRequest, v1::ShareClaimsResponse>,
                 PeerCall<v1::ShareTiedTablesRequest, v1::ShareTiedTablesResponse>,
                 PeerCall<v1::ShareMarksRequest, v1::ShareMarksResponse>,
                 PeerCall<v1::ShareMoralLinksRequest, v1::ShareMoralLinksResponse>,
                 PeerCall<v1::DepthFirstEliminateRequest, v1::DepthFirstEliminateResponse>,
                 PeerCall<v1::DistributeDlinkRequest, v1::DistributeDlinkResponse>>;

// A call that a mode does not override is refused. The errors are fit for anyone to see.
// Thread-safe.
class PendingCompilation {
 public:
  explicit PendingCompilation(std::string agent) : agent_(std::move(agent)) {}
  virtual ~PendingCompilation() = default;

  // The coordinator's calls, in their order.
  virtual absl::Status Verify(const CallContext& context) = 0;
  virtual absl::Status Triangulate(const CallContext&, v1::TriangulateResponse*) {
    return WrongCompilation(agent_);
  }
  virtual absl::StatusOr<std::shared_ptr<BuiltCompilation>> Build(
      const CallContext& context, const v1::BuildRequest& request) = 0;

  // The neighbours' calls.
  virtual absl::Status Answer(const CallContext&, const CompileCall&) {
    return WrongCompilation(agent_);
  }
  // Whether it is for the sensor field with this digest, and so answers ComparePriors for it.
  virtual bool IsForField(uint64_t /*digest*/) const { return false; }
  virtual absl::Status ComparePriors(const CallContext&, const v1::ComparePriorsRequest&,
                                     v1::ComparePriorsResponse*) {
    return WrongCompilation(agent_);
  }

  // Whether dropping it may free an engine's memory.
  virtual bool may_hold_engine() const = 0;
  // Adds why it has failed, if it has.
  virtual void AddStatus(v1::GetStatusResponse*) const {}
  // Adds the trees, once they are built, and any cause of failure that only the owner may see.
  virtual void Describe(const v1::DescribeRequest& request,
                        v1::DescribeResponse* response) const = 0;

 private:
  const std::string agent_;
};

}  // namespace sepset
