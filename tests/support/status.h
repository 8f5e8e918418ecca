// GoogleTest helpers for Abseil statuses.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "common/base/status.h"

namespace sepset::testing {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// The value of a result that must be there. GoogleTest reports the exception as a failure.
template <typename T>
T Value(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

// The message of a failure, or "" for a success: EXPECT_THAT(Error(x), HasSubstr("line 3")).
template <typename Result>
std::string Error(const Result& result) {
  return MessageOf(StatusOf(result));
}

}  // namespace sepset::testing

#define EXPECT_OK(result) EXPECT_EQ(::sepset::testing::StatusOf(result), absl::OkStatus())
#define ASSERT_OK(result) ASSERT_EQ(::sepset::testing::StatusOf(result), absl::OkStatus())
