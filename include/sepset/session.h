// Evidence that is kept between questions.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <memory>
#include <string_view>

#include "sepset/export.h"
#include "sepset/system.h"

namespace sepset {

// Any number of sessions may share one system, and none sees another's evidence. Thread-safe.
class SEPSET_EXPORT Session {
 public:
  explicit Session(System system);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  // Replaces the evidence on these variables, and withdraws it where the state means "not
  // observed". If any observation is faulty, nothing changes.
  absl::Status Observe(const Evidence& evidence);
  absl::Status Retract(std::string_view variable);
  void RetractAll();
  // What is kept, for any other call of System.
  Evidence evidence() const;

  // System::Ask, given the evidence that is kept as well as the query's own.
  absl::StatusOr<Results> Ask(Query query = {}) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace sepset
