// Failures travel as Abseil statuses, whose messages are written for the user.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace sepset {

absl::Status MakeError(absl::StatusCode code, fmt::string_view format, fmt::format_args args);

template <absl::StatusCode kCode>
struct ErrorMaker {
  template <typename... Args>
  absl::Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return MakeError(kCode, format, fmt::make_format_args(args...));
  }
};

// Each is called like fmt::format: InvalidArgument("{} has no state {}", variable, state).
inline constexpr ErrorMaker<absl::StatusCode::kAborted> Aborted;
inline constexpr ErrorMaker<absl::StatusCode::kDataLoss> DataLoss;
inline constexpr ErrorMaker<absl::StatusCode::kFailedPrecondition> FailedPrecondition;
inline constexpr ErrorMaker<absl::StatusCode::kInternal> Internal;
inline constexpr ErrorMaker<absl::StatusCode::kInvalidArgument> InvalidArgument;
inline constexpr ErrorMaker<absl::StatusCode::kNotFound> NotFound;
inline constexpr ErrorMaker<absl::StatusCode::kPermissionDenied> PermissionDenied;
inline constexpr ErrorMaker<absl::StatusCode::kResourceExhausted> ResourceExhausted;
inline constexpr ErrorMaker<absl::StatusCode::kUnavailable> Unavailable;

// This Abseil's string_view is not the standard one, and fmt cannot print it.
inline std::string MessageOf(const absl::Status& status) { return std::string(status.message()); }

// Puts "context: " before the message of a failure, and leaves a success alone.
absl::Status WithContext(std::string_view context, const absl::Status& status);

}  // namespace sepset

#define SEPSET_RETURN_IF_ERROR(expression)                                     \
  do {                                                                         \
    if (absl::Status failure_ = (expression); !failure_.ok()) return failure_; \
  } while (false)

#define SEPSET_ASSIGN_OR_RETURN(target, expression) \
  SEPSET_ASSIGN_OR_RETURN_AS(SEPSET_JOIN(result_, __LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define SEPSET_ASSIGN_OR_RETURN_AS(result, target, expression) \
  auto result = (expression);                                  \
  if (!result.ok()) return std::move(result).status();         \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define SEPSET_JOIN(a, b) SEPSET_JOIN_EXPANDED(a, b)
#define SEPSET_JOIN_EXPANDED(a, b) a##b
