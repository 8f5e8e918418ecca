// Scopes without the GIL, and with it. Before Python 3.14, a thread that asks for the GIL while the
// interpreter is exiting is ended by unwinding its stack, which aborts the process once it meets a
// destructor. These let such a thread sleep until the exit instead, as 3.14 does.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace sepset::python {

template <typename Take>
auto TakeGilOrSleep(const Take& take) noexcept {
  try {
    return take();
  } catch (...) {
    while (true) pause();
  }
}

class GilReleased {
 public:
  GilReleased() = default;
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased() {
    TakeGilOrSleep([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* const state_ = PyEval_SaveThread();
};

class GilHeld {
 public:
  GilHeld() = default;
  GilHeld(const GilHeld&) = delete;
  GilHeld& operator=(const GilHeld&) = delete;
  ~GilHeld() { PyGILState_Release(state_); }

 private:
  const PyGILState_STATE state_ = TakeGilOrSleep(PyGILState_Ensure);
};

}  // namespace sepset::python
