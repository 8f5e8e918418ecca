#include "common/rpc/call_history.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "common/rpc/wait.h"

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
  std::unique_lock lock(mutex_);
  const auto [entry, first] = outcomes_.try_emplace(key, std::make_shared<Outcome>());
  const std::shared_ptr<Outcome> outcome = entry->second;
  if (first) {
    lock.unlock();
    absl::Cleanup on_exception = [&] {
      Finish(key, outcome, Internal("an agent failed unexpectedly"), *response);
    };
    absl::Status status = handler();
    Finish(key, outcome, status, *response);
    std::move(on_exception).Cancel();
    return status;
  }

  if (!WaitUntil(finished_, lock, context.deadline, [&] { return outcome->finished; })) {
    return absl::DeadlineExceededError(
        fmt::format("a call to {} was sent again, and the first is still running", method.name()));
  }
  const Outcome kept = *outcome;
  lock.unlock();
  SEPSET_RETURN_IF_ERROR(kept.status);
  if (kept.response && response->ParseFromString(*kept.response)) return absl::OkStatus();
  return Aborted(
      "a call to {} was carried out, but its connection broke and its response was too large to "
      "keep; run the command again",
      method.name());
}

void CallHistory::Finish(const Key& key, const std::shared_ptr<Outcome>& outcome,
                         const absl::Status& status, const Message& response) {
  const size_t size = status.ok() ? response.ByteSizeLong() : 0;
  std::shared_ptr<const std::string> bytes;
  if (status.ok() && size + kBytesPerRecord <= kMaxLargeResponseBytes) {
    bytes = std::make_shared<const std::string>(response.SerializeAsString());
  }
  const bool large = size > kSmallResponseBytes;
  const size_t record_bytes =
      kBytesPerRecord + std::get<std::string>(key).size() + status.message().size();

  const std::lock_guard lock(mutex_);
  *outcome = {.finished = true, .status = status, .response = bytes};
  finished_.notify_all();
  PushWithin(kMaxRecordBytes, records_, key, record_bytes + (large ? 0 : size),
             [this](const Key& old) { outcomes_.erase(old); });
  if (!large || !bytes) return;
  PushWithin(kMaxLargeResponseBytes, large_responses_, outcome, size + kBytesPerRecord,
             [](const std::shared_ptr<Outcome>& old) { old->response = nullptr; });
}

}  // namespace sepset
