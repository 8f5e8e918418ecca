#include "common/rpc/call_history.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

namespace sepset {
namespace {

// About what the containers spend on one call.
constexpr size_t kBytesPerRecord = 320;
// A response up to this size is kept for as long as its record.
constexpr size_t kSmallResponseBytes = 256;

// Appends `item`, and passes the oldest items to `forget` until the rest fit in `limit`.
template <typename Queue, typename Item, typename Forget>
void PushWithin(size_t limit, Queue& queue, const Item& item, size_t bytes, Forget forget) {
  queue.items.emplace_back(item, bytes);
  for (queue.bytes += bytes; queue.bytes > limit; queue.items.pop_front()) {
    forget(queue.items.front().first);
    queue.bytes -= queue.items.front().second;
  }
}

}  // namespace

absl::Status CallHistory::RunOnce(const CallContext& context,
                                  const google::protobuf::MethodDescriptor& method,
                                  Message* response, absl::FunctionRef<absl::Status()> handler) {
  const Key key(context.caller.role, context.caller.name, &method, context.call_id);
  const auto [outcome, first] = FindOrAdd(key);
  if (first) {
    absl::Cleanup on_exception = [&] {
      Finish(key, outcome, Internal("an agent failed unexpectedly"), *response);
    };
    absl::Status status = handler();
    std::shared_ptr<const std::string> bytes = Finish(key, outcome, status, *response);
    std::move(on_exception).Cancel();
    // A handler may pass its context on to a nested call, which has another response.
    SerialisedResponse* const serialised = context.serialised_response;
    if (serialised != nullptr && serialised->message == response) {
      serialised->bytes = std::move(bytes);
    }
    return status;
  }

  const Outcome kept = WaitFor(*outcome, context.deadline);
  if (!kept.finished) {
    return absl::DeadlineExceededError(
        fmt::format("a call to {} was sent again, and the first is still running", method.name()));
  }
  SEPSET_RETURN_IF_ERROR(kept.status);
  if (kept.response && response->ParseFromString(*kept.response)) return absl::OkStatus();
  return Aborted(
      "a call to {} was carried out, but its connection broke and its response was too large to "
      "keep; run the command again",
      method.name());
}

std::pair<std::shared_ptr<CallHistory::Outcome>, bool> CallHistory::FindOrAdd(const Key& key) {
  const MutexLock lock(mutex_);
  const auto [entry, added] = outcomes_.try_emplace(key, std::make_shared<Outcome>());
  return {entry->second, added};
}

CallHistory::Outcome CallHistory::WaitFor(const Outcome& outcome, absl::Time deadline) {
  const MutexLock lock(mutex_);
  while (!outcome.finished && finished_.WaitUntil(mutex_, deadline)) {
  }
  return outcome;
}

std::shared_ptr<const std::string> CallHistory::Finish(const Key& key,
                                                       const std::shared_ptr<Outcome>& outcome,
                                                       const absl::Status& status,
                                                       const Message& response) {
  const size_t size = status.ok() ? response.ByteSizeLong() : 0;
  std::shared_ptr<const std::string> bytes;
  if (status.ok() && size + kBytesPerRecord <= kMaxLargeResponseBytes) {
    std::string buffer(size, '\0');
    response.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(buffer.data()));
    bytes = std::make_shared<const std::string>(std::move(buffer));
  }
  const bool large = size > kSmallResponseBytes;
  const size_t record_bytes =
      kBytesPerRecord + std::get<std::string>(key).size() + status.message().size();

  const MutexLock lock(mutex_);
  *outcome = {.finished = true, .status = status, .response = bytes};
  finished_.NotifyAll();
  PushWithin(kMaxRecordBytes, records_, key, record_bytes + (large ? 0 : size),
             [this](const Key& old) {
               mutex_.AssertHeld();
               outcomes_.erase(old);
             });
  if (large && bytes) {
    PushWithin(kMaxLargeResponseBytes, large_responses_, outcome, size + kBytesPerRecord,
               [](const std::shared_ptr<Outcome>& old) { old->response = nullptr; });
  }
  return bytes;
}

}  // namespace sepset
