#include "python/native/python_fleet.h"

#include <google/protobuf/message.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <utility>

#include "python/native/gil.h"

namespace sepset::python {
namespace {

namespace nb = nanobind;

class PythonTransport : public Transport {
 public:
  explicit PythonTransport(nb::callable call) : call_(std::move(call)) {}

  // Each channel has its own time limit.
  void CallAll(std::span<Call> calls, absl::Time /*deadline*/) override {
    for (Call& call : calls) call.status = Make(call);
  }

 private:
  absl::Status Make(const Call& call) const {
    const std::string request = call.request->SerializeAsString();
    const GilHeld held;
    nb::object stopped = nb::none();
    if (call.stop.stop_possible()) {
      stopped = nb::cpp_function([stop = call.stop] { return stop.stop_requested(); });
    }
    const nb::bytes sent(request.data(), request.size());
    const auto [code, reply] = nb::cast<std::pair<int, nb::bytes>>(
        call_(call.agent, call.request->GetTypeName(), sent, stopped));
    const absl::string_view bytes(reply.c_str(), reply.size());
    const GilReleased released;
    if (code != 0) return {static_cast<absl::StatusCode>(code), bytes};
    if (call.response->ParseFromArray(bytes.data(), bytes.size())) return absl::OkStatus();
    return Internal("the response of {} is malformed", call.agent);
  }

  const nb::callable call_;
};

class PythonFleet : public Fleet {
 public:
  PythonFleet(Topology topology, nb::callable control, nb::callable owner)
      : Fleet(std::move(topology), Options().timeout),
        control_(std::move(control)),
        owner_(std::move(owner)) {}

  Transport& control() const override { return control_; }
  Transport* owner() const override { return &owner_; }

 private:
  mutable PythonTransport control_;
  mutable PythonTransport owner_;
};

}  // namespace

std::shared_ptr<const Fleet> NewPythonFleet(Topology topology, nb::callable control,
                                            nb::callable owner) {
  return std::make_shared<const PythonFleet>(std::move(topology), std::move(control),
                                             std::move(owner));
}

}  // namespace sepset::python
