// Calls between agents that live in one process.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <utility>

#include "common/rpc/router.h"
#include "common/rpc/transport.h"

namespace sepset {

// The routers of a process's agents, by name.
using Directory = absl::flat_hash_map<std::string, const Router*>;

// Runs the handlers one after another, and serialises nothing. Calls may nest to any depth.
class MemoryTransport : public Transport {
 public:
  // `directory` must outlive the transport, and not change during a call.
  MemoryTransport(const Directory* directory, Caller self)
      : directory_(directory), self_(std::move(self)) {}

  void CallAll(std::span<Call> calls, absl::Time deadline) override;

 private:
  const Directory* directory_;
  Caller self_;
};

}  // namespace sepset
