#include "agent/inference/belief_wire.h"

namespace sepset {

void WriteBelief(const Belief& belief, v1::Belief* message) {
  message->set_cases(belief.cases);
  message->set_has_scale(!belief.normalised);
  message->set_support(belief.support.data(), belief.support.size());
  message->mutable_values()->Assign(belief.values.begin(), belief.values.end());
  message->mutable_scales()->Assign(belief.scales.begin(), belief.scales.end());
  message->mutable_exponents()->Assign(belief.exponents.begin(), belief.exponents.end());
}

absl::StatusOr<std::shared_ptr<const Belief>> ReadBelief(const Subnet& subnet, int link, int cases,
                                                         const v1::Belief& message) {
  auto belief = std::make_shared<Belief>();
  belief->cases = message.cases();
  belief->normalised = !message.has_scale();
  belief->support.assign(message.support().begin(), message.support().end());
  belief->values.assign(message.values().data(), message.values().data() + message.values_size());
  belief->scales.assign(message.scales().begin(), message.scales().end());
  belief->exponents.assign(message.exponents().begin(), message.exponents().end());
  if (!subnet.engine()->Validate(link, cases, *belief).ok()) {
    return InvalidArgument("{} refuses the belief from {}: a wrong size, or a number out of range",
                           subnet.neighbourhood().name(),
                           subnet.neighbourhood().link(link).neighbour());
  }
  return belief;
}

}  // namespace sepset
