#include "common/engine/memory_budget.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/engine/allocator.h"

namespace sepset {

MemoryBudget::MemoryBudget(double limit_bytes, double margin_bytes)
    : limit_(limit_bytes), capacity_(std::floor(limit_bytes + margin_bytes)) {}

double MemoryBudget::unkept_bytes() const {
  const MutexLock lock(mutex_);
  return capacity_ - kept_;
}

double MemoryBudget::peak_bytes() const {
  const MutexLock lock(mutex_);
  return peak_;
}

MemoryBudget::Needs MemoryBudget::LargestNeeds() const {
  Needs largest;
  for (const Needs& needs : admitted_) {
    largest.reserved = std::max(largest.reserved, needs.reserved);
    largest.leased = std::max(largest.leased, needs.leased);
  }
  return largest;
}

absl::Status MemoryBudget::CheckLocked(const Needs& needs) const {
  constexpr double kMegabyte = 1e6;
  const Needs others = LargestNeeds();
  const double bytes = std::max(kept_, needs.kept) + needs.kept +
                       std::max(others.reserved, needs.reserved) +
                       std::max(others.leased, needs.leased);
  if (bytes <= capacity_) return absl::OkStatus();
  return ResourceExhausted(
      "the tables need about {:.4g} MB of memory{}, and the limit is {:.4g} MB", bytes / kMegabyte,
      admitted_.empty() ? "" : " together with those that are still in use", limit_ / kMegabyte);
}

absl::Status MemoryBudget::Check(const Needs& needs) const {
  const MutexLock lock(mutex_);
  return CheckLocked(needs);
}

absl::StatusOr<MemoryBudget::Claim> MemoryBudget::Admit(const Needs& needs) {
  const MutexLock lock(mutex_);
  if (scarce_) inference::ReturnFreePages();  // Compiling has freed many small blocks.
  if (!lenient_) SEPSET_RETURN_IF_ERROR(CheckLocked(needs));
  const auto admitted = admitted_.insert(
      admitted_.end(), {std::ceil(needs.kept), std::ceil(needs.reserved), std::ceil(needs.leased)});
  kept_ += admitted->kept;
  while (!idle_.empty() && leased_ + cached_ > RoomForLeases()) Drop(idle_.begin());
  return Claim(this, [admitted](MemoryBudget* budget) {
    const MutexLock release_lock(budget->mutex_);
    if (budget->scarce_) inference::ReturnFreePages();
    budget->kept_ -= admitted->kept;
    budget->admitted_.erase(admitted);
    budget->changed_.NotifyAll();
  });
}

MemoryBudget::Claim MemoryBudget::Reserve(double bytes) {
  const MutexLock lock(mutex_);
  const uint64_t turn = reservation_queue_.arrived++;
  double granted = 0;
  for (;; changed_.Wait(mutex_)) {
    const double most = capacity_ - kept_ - LargestNeeds().leased;
    granted = std::max(0.0, std::min(std::ceil(bytes), most));
    const bool fits = reservations_ == 0 || reserved_ + granted <= most;
    if (turn == reservation_queue_.served && fits) break;
  }
  ++reservation_queue_.served;
  ++reservations_;
  // Counted at once, so that no new lease takes the room that the present ones leave.
  reserved_ += granted;
  changed_.NotifyAll();
  AwaitLeases([&] {
    mutex_.AssertHeld();
    return leases_ == 0 || leased_ <= RoomForLeases();
  });
  MakeRoom(granted);
  return Claim(this, [granted](MemoryBudget* budget) {
    const MutexLock release_lock(budget->mutex_);
    --budget->reservations_;
    budget->reserved_ -= granted;
    budget->changed_.NotifyAll();
  });
}

void MemoryBudget::AwaitLeases(absl::FunctionRef<bool()> ready) {
  if (ready()) return;
  ++waiting_;
  while (!ready()) changed_.Wait(mutex_);
  --waiting_;
}

// The tables are freed under the lock, so that nobody is given their memory before it is free.
void MemoryBudget::Drop(std::list<Cached>::iterator cached) {
  cached_ -= cached->bytes;
  idle_.erase(cached);
}

void MemoryBudget::MakeRoom(double bytes) {
  if (!scarce_ && leased_ + cached_ + inference::MostKeptByMalloc(bytes) > RoomForLeases()) {
    scarce_ = true;
    inference::StopKeepingFreedBlocks();
  }
  while (!idle_.empty() && leased_ + cached_ > RoomForLeases()) Drop(idle_.begin());
  peak_ = std::max(peak_, kept_ + reserved_ + leased_ + cached_);
}

CachePool::~CachePool() {
  const MutexLock lock(budget_.mutex_);
  for (auto cached = budget_.idle_.begin(); cached != budget_.idle_.end();) {
    const auto current = cached++;
    if (current->pool == this) budget_.Drop(current);
  }
}

// Prefers the set with this tag, and then an untagged one. A set with another tag is taken, oldest
// first, only if there are too many of those or a new set would not fit.
std::list<MemoryBudget::Cached>::iterator CachePool::FindIdle(const void* tag) const {
  const auto none = budget_.idle_.end();
  auto untagged = none;
  auto oldest = none;
  size_t count = 0;
  for (auto cached = budget_.idle_.begin(); cached != none; ++cached) {
    if (cached->pool != this) continue;
    if (cached->tag == tag) return cached;
    if (cached->tag == nullptr && untagged == none) untagged = cached;
    if (count++ == 0) oldest = cached;
  }
  if (untagged != none) return untagged;
  const bool fits = budget_.leased_ + budget_.cached_ <= budget_.RoomForLeases();
  return count <= max_tagged_ && fits ? none : oldest;
}

CachePool::Lease CachePool::Take(const void* tag, absl::FunctionRef<double(double room)> size) {
  // Before anything is counted, since it may throw.
  std::list<MemoryBudget::Cached> held = {{.pool = this}};
  MemoryBudget::Cached& taken = held.front();

  const MutexLock lock(budget_.mutex_);
  const uint64_t turn = budget_.lease_queue_.arrived++;
  budget_.AwaitLeases([&] {
    budget_.mutex_.AssertHeld();
    if (turn != budget_.lease_queue_.served) return false;
    taken.bytes = std::ceil(size(budget_.RoomForLeases()));
    return budget_.leases_ == 0 || budget_.leased_ + taken.bytes <= budget_.RoomForLeases();
  });
  ++budget_.lease_queue_.served;
  ++budget_.leases_;
  budget_.leased_ += taken.bytes;
  if (const auto idle = FindIdle(tag); idle != budget_.idle_.end()) {
    // One of another size was made when there was more room, or less.
    if (idle->bytes == taken.bytes) taken.tables = std::move(idle->tables);
    budget_.Drop(idle);
  }
  budget_.MakeRoom(taken.bytes);
  if (budget_.awaited()) budget_.changed_.NotifyAll();
  return {budget_, std::move(held)};
}

void CachePool::Lease::Keep(const void* tag) {
  held_.front().tag = tag;
  keep_ = true;
}

CachePool::Lease::~Lease() {
  if (!keep_) tables().reset();
  const double bytes = held_.front().bytes;
  const MutexLock lock(budget_.mutex_);
  --budget_.leases_;
  budget_.leased_ -= bytes;
  if (keep_) {
    budget_.cached_ += bytes;
    budget_.idle_.splice(budget_.idle_.end(), held_);
  }
  if (budget_.awaited()) budget_.changed_.NotifyAll();
}

}  // namespace sepset
