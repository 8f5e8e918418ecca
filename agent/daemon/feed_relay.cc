#include "agent/daemon/feed_relay.h"

#include <utility>

namespace sepset {

FeedRelay::FeedRelay(ServerStream* client)
    : client_(client), thread_([this] { ReadFromClient(); }) {}

FeedRelay::~FeedRelay() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  changed_.NotifyAll();
  thread_.join();
}

// Reads from the client only when the handler asks. A read made in advance would keep the call open
// after the handler had failed, until the client sent another request.
bool FeedRelay::Read(Message* request) {
  const MutexLock lock(mutex_);
  if (state_ == State::kIdle) {
    state_ = State::kReading;
    changed_.NotifyAll();
  }
  while (!interrupted_ && state_ == State::kReading) changed_.Wait(mutex_);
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
  const MutexLock lock(mutex_);
  interrupted_ = true;
  changed_.NotifyAll();
}

bool FeedRelay::Resume() {
  const MutexLock lock(mutex_);
  stored_earlier_ = stored_;
  interrupted_ = false;
  return std::exchange(ended_early_, false);
}

void FeedRelay::ReadFromClient() {
  v1::FeedRequest request;
  const MutexLock lock(mutex_);
  while (true) {
    while (!closing_ && state_ != State::kReading) changed_.Wait(mutex_);
    if (closing_) return;
    mutex_.Unlock();
    const bool read = client_->Read(&request);
    mutex_.Lock();
    request_.Swap(&request);
    state_ = read ? State::kReady : State::kEnded;
    changed_.NotifyAll();
  }
}

}  // namespace sepset
