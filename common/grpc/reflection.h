// gRPC's reflection service. The library's own lists only the services that protoc has generated
// code for, and ours have none. Private to this folder.
#pragma once

#include <set>
#include <string>

#include "common/rpc/router.h"

namespace sepset {

// `services` holds the full names to list, and must outlive the route.
Router::Route ReflectionRoute(const std::set<std::string>* services);

}  // namespace sepset
