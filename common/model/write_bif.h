#pragma once

#include <string>

#include "common/model/model.h"

namespace sepset {

// A network in the BIF of bnlearn and pgmpy, which ReadModel reads back with the same names, order
// and digits. A name is quoted only where it must be, as those tools read no quotes.
std::string ToBif(const Model& model);

}  // namespace sepset
