#include "common/grpc/liveness.h"

#include <utility>

#include "common/grpc/health.pb.h"

namespace sepset {
namespace {

constexpr int kTicksBeforeProbing = 4;
constexpr int kTicksBeforeGivingUp = 24;

}  // namespace

struct Liveness::Probe : Rpc {
  // A refusal shows as well as a success that the agent is running.
  bool answered() const {
    return status.ok() || status.error_code() == grpc::RESOURCE_EXHAUSTED ||
           context.GetServerTrailingMetadata().contains(wire::kAnsweredKey);
  }

  bool finished = false;
};

Liveness::Liveness(CallQueue* queue, std::shared_ptr<Dialler> dialler,
                   std::shared_ptr<grpc::Channel> channel)
    : queue_(queue), dialler_(std::move(dialler)), channel_(std::move(channel)) {}

Liveness::~Liveness() {
  if (probe_) probe_->context.TryCancel();
  if (second_probe_) second_probe_->context.TryCancel();
}

bool Liveness::Tick(bool large_message_in_transit) {
  if (probe_ && probe_->finished) {
    if (probe_->answered()) NoteAnswer();
    probe_ = nullptr;
  }
  if (second_probe_ && second_probe_->finished) {
    if (second_probe_->answered()) {
      NoteAnswer();
    } else {
      second_channel_ = nullptr;
    }
    second_probe_ = nullptr;
  }
  if (++silent_ticks_ < kTicksBeforeProbing) return true;
  if (silent_ticks_ >= kTicksBeforeGivingUp) return false;

  if (!probe_) {
    probe_ = Send(channel_);
  } else if (large_message_in_transit && !second_probe_) {
    if (!second_channel_) {
      second_channel_ = dialler_->Dial().value_or(Dialler::Connection()).channel;
    }
    if (second_channel_) second_probe_ = Send(second_channel_);
  }
  return true;
}

std::shared_ptr<Liveness::Probe> Liveness::Send(std::shared_ptr<grpc::Channel> channel) {
  const grpc::health::v1::HealthCheckRequest request;
  grpc::ByteBuffer bytes;
  wire::Serialise(request, &bytes).IgnoreError();  // It is empty.
  auto probe = std::make_shared<Probe>();
  probe->channel = std::move(channel);
  probe->path = wire::PathOf(*MethodFor(request.GetDescriptor()));
  queue_->Start(probe, bytes, [probe] { probe->finished = true; });
  return probe;
}

}  // namespace sepset
