// One bound on the memory of all of an agent's engines, whatever runs at once.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>

#include "common/base/mutex.h"
#include "common/base/status.h"

namespace sepset {

// Memory is held in three ways:
//
//   - An engine keeps its plan for as long as it lives (Admit).
//   - A call may reserve memory for vectors of its own, around its evaluations (Reserve).
//   - An evaluation leases one set of tables, which is cached afterwards until its memory is needed
//     (CachePool::Take).
//
// A call that finds no room waits for its turn. No wait lasts for ever: plans leave room for a
// reservation and a lease, reservations leave room for a lease, and a thread that holds a lease
// asks for nothing more. A thread must not hold two reservations. Thread-safe.
class MemoryBudget {
 public:
  // The least, in bytes, with which an engine can answer every question.
  struct Needs {
    double kept = 0;
    double reserved = 0;
    double leased = 0;
  };
  // Gives its memory back when it is destroyed, which must be before the budget is.
  using Claim = std::unique_ptr<MemoryBudget, std::function<void(MemoryBudget*)>>;

  // Allowed beyond the limit, so that bookkeeping and whole pages do not rule out a small model.
  static constexpr double kMarginBytes = 4 << 20;

  explicit MemoryBudget(double limit_bytes, double margin_bytes = kMarginBytes);

  double limit_bytes() const { return limit_; }
  // What the admitted engines' plans leave of the limit and the margin.
  double unkept_bytes() const;
  // The most that reservations, leases and caches have held together with the plans.
  double peak_bytes() const;
  // Whether some call is waiting for a lease to end.
  bool awaited() const { return waiting_.load(std::memory_order_relaxed) > 0; }

  // Fails, with sizes that only the owner may see, unless an engine with these needs could work
  // beside those that have been admitted, and then beside another like it that is to replace it.
  absl::Status Check(const Needs& needs) const;
  absl::StatusOr<Claim> Admit(const Needs& needs);
  // While this is set, Admit refuses nothing. A call that can never fit then runs alone.
  void set_lenient(bool lenient) { lenient_ = lenient; }

  // Waits for room. A request for more than the budget could ever grant gets the most that it can.
  [[nodiscard]] Claim Reserve(double bytes);

 private:
  friend class CachePool;

  struct Cached {
    const void* pool;
    double bytes;
    const void* tag = nullptr;
    std::shared_ptr<void> tables;
  };
  // Serves callers in the order of their arrival, so that small requests cannot starve a large one.
  struct Queue {
    uint64_t arrived = 0;
    uint64_t served = 0;
  };

  absl::Status CheckLocked(const Needs& needs) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Needs LargestNeeds() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  double RoomForLeases() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return capacity_ - kept_ - reserved_;
  }
  // Waits until `ready`, and meanwhile asks long evaluations to end their leases.
  void AwaitLeases(absl::FunctionRef<bool()> ready) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Drop(std::list<Cached>::iterator cached) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Drops idle tables to make room for an allocation that has been counted already.
  void MakeRoom(double bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const double limit_;
  const double capacity_;  // With the margin.
  std::atomic<bool> lenient_ = false;
  std::atomic<int> waiting_ = 0;

  mutable Mutex mutex_;
  CondVar changed_;
  std::list<Needs> admitted_ ABSL_GUARDED_BY(mutex_);
  std::list<Cached> idle_ ABSL_GUARDED_BY(mutex_);  // Longest idle first.
  Queue reservation_queue_ ABSL_GUARDED_BY(mutex_);
  Queue lease_queue_ ABSL_GUARDED_BY(mutex_);
  int reservations_ ABSL_GUARDED_BY(mutex_) = 0;
  int leases_ ABSL_GUARDED_BY(mutex_) = 0;
  // Whole numbers of bytes, so that their sums are exact.
  double kept_ ABSL_GUARDED_BY(mutex_) = 0;
  double reserved_ ABSL_GUARDED_BY(mutex_) = 0;
  double leased_ ABSL_GUARDED_BY(mutex_) = 0;
  double cached_ ABSL_GUARDED_BY(mutex_) = 0;
  double peak_ ABSL_GUARDED_BY(mutex_) = 0;
  bool scarce_ ABSL_GUARDED_BY(mutex_) =
      false;  // There is no room for malloc to keep what is freed.
};

// Sets of tables of one kind, which are cached within a budget. Thread-safe.
class CachePool {
 public:
  // One thread's use of one set. Unless Keep is called, the tables are freed with it.
  class Lease {
   public:
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease();

    // Null if none were cached, and then the holder makes them.
    std::shared_ptr<void>& tables() { return held_.front().tables; }
    // Caches the tables, for a later Take with this tag or, if it is null, with any.
    void Keep(const void* tag);

   private:
    friend class CachePool;
    Lease(MemoryBudget& budget, std::list<MemoryBudget::Cached> held)
        : budget_(budget), held_(std::move(held)) {}

    MemoryBudget& budget_;
    std::list<MemoryBudget::Cached> held_;  // One, which moves to the idle list without allocating.
    bool keep_ = false;
  };

  // Once more than `max_tagged` sets wait for other tags, Take reuses the oldest of them.
  explicit CachePool(MemoryBudget& budget, size_t max_tagged = 0)
      : budget_(budget), max_tagged_(max_tagged) {}
  CachePool(const CachePool&) = delete;
  CachePool& operator=(const CachePool&) = delete;
  ~CachePool();

  // Waits for room, and drops idle sets of any pool to make it. `size` is told the most that a
  // lease can have at present, and returns the bytes that it wants; its last answer counts.
  Lease Take(const void* tag, absl::FunctionRef<double(double room)> size);

 private:
  std::list<MemoryBudget::Cached>::iterator FindIdle(const void* tag) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(budget_.mutex_);

  MemoryBudget& budget_;
  const size_t max_tagged_;
};

}  // namespace sepset
