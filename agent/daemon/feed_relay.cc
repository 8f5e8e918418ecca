#include "agent/daemon/feed_relay.h"

#include <utility>

namespace sepset {

FeedRelay::FeedRelay(ServerStream* client)
    : client_(client), thread_([this] { ReadFromClient(); }) {}

FeedRelay::~FeedRelay() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

// Never reads ahead, so that a handler that fails can end the call without a further request.
bool FeedRelay::Read(Message* request) {
  std::unique_lock lock(mutex_);
  if (state_ == State::kIdle) {
    state_ = State::kReading;
    changed_.notify_all();
  }
  changed_.wait(lock, [&] { return interrupted_ || state_ != State::kReading; });
  ended_early_ = interrupted_;
  if (interrupted_ || state_ == State::kEnded) return false;
  static_cast<v1::FeedRequest*>(request)->Swap(&request_);
  state_ = State::kIdle;
  return true;
}

bool FeedRelay::Write(const Message& response) {
  v1::FeedResponse progress = static_cast<const v1::FeedResponse&>(response);
  stored_ = stored_earlier_ + progress.stored();
  progress.set_stored(stored_);
  return client_->Write(progress);
}

void FeedRelay::Interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  changed_.notify_all();
}

bool FeedRelay::Resume() {
  const std::lock_guard lock(mutex_);
  stored_earlier_ = stored_;
  interrupted_ = false;
  return std::exchange(ended_early_, false);
}

void FeedRelay::ReadFromClient() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || state_ == State::kReading; });
    if (closing_) return;
    lock.unlock();
    const bool read = client_->Read(&request_);
    lock.lock();
    state_ = read ? State::kReady : State::kEnded;
    changed_.notify_all();
  }
}

}  // namespace sepset
