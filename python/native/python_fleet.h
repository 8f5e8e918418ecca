// Daemons that are reached over the Python package's own gRPC channels, so that a process holds
// only one gRPC.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

#include "coordinator/fleet/fleet.h"

namespace sepset::python {

// `control` and `owner` are each called with an agent, the request's type and bytes, and None or a
// function that says whether to give up. They return a status code with the response's bytes or
// else the error's. The fleet must be destroyed with the GIL held.
std::shared_ptr<const Fleet> NewPythonFleet(Topology topology, nanobind::callable control,
                                            nanobind::callable owner);

}  // namespace sepset::python
