// Lays out drawings with Graphviz.
#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"

namespace sepset {

// Runs the `dot` on the PATH, without a shell. `format` is one of its own, such as "svg". Fails
// with NotFound if it is not installed.
absl::StatusOr<std::string> Render(std::string_view dot, std::string_view format);

}  // namespace sepset
