#pragma once

#include <nanobind/nanobind.h>

namespace sepset::python {

// Like pandas.factorize for a NumPy array of objects, but it tells them apart by address. A column
// of text mostly repeats a few objects, so this is many times quicker than comparing the texts.
// Returns each row's code and the distinct objects, or None if there are too many to gain anything.
nanobind::object FactorizeByIdentity(nanobind::handle array);

}  // namespace sepset::python
