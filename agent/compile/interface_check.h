// Both ends of a link must hold the same kind of model, and give each shared variable the same
// states.
#pragma once

#include "agent/links/neighbourhood.h"

namespace sepset {

// A step of Gossip.
class InterfaceCheck {
 public:
  using Request = v1::ShareInterfaceRequest;
  using Response = v1::ShareInterfaceResponse;

  explicit InterfaceCheck(const Neighbourhood& neighbourhood) : neighbourhood_(neighbourhood) {}

  v1::Interface MakeMessage(int link) const;
  absl::Status Receive(int link, const v1::Interface& theirs) const;

 private:
  const Neighbourhood& neighbourhood_;
};

}  // namespace sepset
