#include "python/native/factorize.h"

#include <absl/container/flat_hash_map.h>
#include <nanobind/stl/string.h>

#include <cstdint>
#include <vector>

#include "python/native/arrays.h"

namespace sepset::python {

nb::object FactorizeByIdentity(nb::handle array) {
  // nanobind's arrays hold only numbers, so this reads NumPy's own description.
  const nb::object layout = array.attr("__array_interface__");
  if (nb::cast<std::string>(layout["typestr"]) != "|O" || nb::cast<int>(array.attr("ndim")) != 1) {
    throw nb::type_error("a one-dimensional array of objects is needed");
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): that description gives the address as a number.
  const auto* cell = reinterpret_cast<const char*>(nb::cast<uintptr_t>(layout["data"][0]));
  const auto stride = nb::cast<ptrdiff_t>(array.attr("strides")[0]);

  std::vector<int> codes(nb::len(array));
  // Each distinct object is then looked up in Python, which takes as long as some hundred rows.
  const size_t most = 64 + codes.size() / 256;
  absl::flat_hash_map<PyObject*, int> known;
  nb::list distinct;
  for (int& code : codes) {
    PyObject* const object = *reinterpret_cast<PyObject* const*>(cell);
    cell += stride;
    const auto [entry, added] = known.try_emplace(object, known.size());
    code = entry->second;
    if (!added) continue;
    if (known.size() > most || object == nullptr) return nb::none();
    distinct.append(nb::handle(object));
  }
  const std::span<const int> numbers = codes;
  return nb::make_tuple(ArrayOf(numbers, Keep(std::move(codes))), distinct);
}

}  // namespace sepset::python
