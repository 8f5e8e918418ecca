#include "agent/daemon/watch.h"

#include <optional>
#include <string>

#include "sepset/v1/owner.pb.h"

namespace sepset {
namespace {

// How often a watch checks whether its client has gone, so as to free its thread.
constexpr absl::Duration kCancellationPoll = absl::Milliseconds(500);

// For comparing answers, which count as equal if only their times differ.
std::string SerialiseWithoutTimes(v1::WatchResponse response) {
  if (!response.has_answer()) return response.SerializeAsString();
  v1::QueryResponse& answer = *response.mutable_answer();
  answer.clear_communicated_at();
  for (v1::Source& source :
       *answer.mutable_interpretation()->mutable_coverage()->mutable_sources()) {
    source.clear_age_seconds();
  }
  return response.SerializeAsString();
}

}  // namespace

absl::Status ServeWatch(const Router& agent, const Changes& changes, const CallContext& context,
                        ServerStream& stream) {
  v1::WatchRequest request;
  if (!stream.Read(&request)) return absl::CancelledError();
  std::optional<std::string> sent;
  while (!changes.closed()) {
    const uint64_t seen = changes.count();
    v1::WatchResponse response;
    absl::Status status = agent.Dispatch(context, request.query(), response.mutable_answer());
    // No later change would put a misspelt name right.
    if (absl::IsNotFound(status) || absl::IsInvalidArgument(status)) return status;
    if (!status.ok()) response.set_error(MessageOf(status));
    if (std::string current = SerialiseWithoutTimes(response); current != sent) {
      if (!stream.Write(response)) return absl::CancelledError();
      sent = std::move(current);
    }
    // Checked on every turn, since a change that leaves the answer alone causes no write that could
    // fail.
    for (bool changed = false; !changed;
         changed = changes.Wait(seen, SteadyNow() + kCancellationPoll)) {
      if (stream.cancelled() && !changes.closed()) return absl::CancelledError();
    }
  }
  return Unavailable("the agent is shutting down");
}

}  // namespace sepset
