// How Python calls the library: without the GIL, open to Ctrl-C, and with failures as exceptions.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <future>
#include <stop_token>
#include <utility>

#include "common/base/status.h"
#include "python/native/gil.h"

namespace sepset::python {

namespace nb = nanobind;

// Raises the package's exception for a failure. The GIL must be held.
void Check(const absl::Status& status);

template <typename T>
T Value(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

// Calls `work(stop_token)` without the GIL. Python handles signals only on its main thread, so work
// that may take long runs on another while this one checks for them. Starting that thread would
// cost more than a small question does.
template <typename Work>
auto WithoutGil(bool may_take_long, const Work& work) {
  if (!may_take_long) {
    const GilReleased released;
    return work(std::stop_token());
  }
  constexpr std::chrono::milliseconds kSignalInterval(20);
  std::stop_source stop;
  auto result = std::async(std::launch::async, work, stop.get_token());
  while (true) {
    {
      const GilReleased released;
      if (result.wait_for(kSignalInterval) == std::future_status::ready) break;
    }
    if (PyErr_CheckSignals() == 0) continue;
    stop.request_stop();
    {
      const GilReleased released;
      result.wait();
    }
    throw nb::python_error();
  }
  return result.get();
}

}  // namespace sepset::python
