// The outcomes of recent calls, so that a call that is sent again does not run again.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <deque>
#include <memory>
#include <string>
#include <tuple>

#include "common/base/mutex.h"
#include "common/rpc/router.h"

namespace sepset {

// Forgets the oldest calls first. Large responses have a budget of their own, so that a few of them
// cannot push out the knowledge of which calls have run. Thread-safe.
class CallHistory {
 public:
  static constexpr size_t kMaxRecordBytes = 1 << 20;
  static constexpr size_t kMaxLargeResponseBytes = 3 << 20;

  // Runs `handler`, which fills `response`, unless this caller has made this call before. A repeat
  // waits for the first call until its own deadline, and gets the same status and response.
  absl::Status RunOnce(const CallContext& context, const google::protobuf::MethodDescriptor& method,
                       Message* response, absl::FunctionRef<absl::Status()> handler);

 private:
  using Key =
      std::tuple<Caller::Role, std::string, const google::protobuf::MethodDescriptor*, uint64_t>;
  struct Outcome {
    bool finished = false;
    absl::Status status;
    std::shared_ptr<const std::string> response;  // Null if it was not kept.
  };
  template <typename Item>
  struct Queue {
    std::deque<std::pair<Item, size_t>> items;  // Oldest first, each with its size.
    size_t bytes = 0;
  };

  // Returns the outcome of the call with this key, and whether it has just been added.
  std::pair<std::shared_ptr<Outcome>, bool> FindOrAdd(const Key& key);
  // Returns a copy of `outcome`, which is unfinished if the deadline has passed.
  Outcome WaitFor(const Outcome& outcome, absl::Time deadline);
  // Returns the serialised response, or null if it is not kept.
  std::shared_ptr<const std::string> Finish(const Key& key, const std::shared_ptr<Outcome>& outcome,
                                            const absl::Status& status, const Message& response);

  Mutex mutex_;  // Also guards the members of every Outcome, which no annotation can say.
  CondVar finished_;
  absl::flat_hash_map<Key, std::shared_ptr<Outcome>> outcomes_ ABSL_GUARDED_BY(mutex_);
  Queue<Key> records_ ABSL_GUARDED_BY(mutex_);
  Queue<std::shared_ptr<Outcome>> large_responses_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sepset
