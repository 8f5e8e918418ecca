// NumPy arrays over the library's numbers, without a copy.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <span>
#include <utility>

namespace sepset::python {

namespace nb = nanobind;

template <typename T>
using Input = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <typename T>
using Output = nb::ndarray<nb::numpy, T, nb::ndim<1>>;

// `owner` keeps the numbers alive. Nothing else reads them, so the array may be written to.
template <typename T>
Output<T> ArrayOf(std::span<const T> numbers, nb::handle owner) {
  return {const_cast<T*>(numbers.data()), {numbers.size()}, owner};
}

// Hands a value over to Python, to be the owner of arrays.
template <typename T>
nb::capsule Keep(T value) {
  return {new T(std::move(value)), [](void* kept) noexcept { delete static_cast<T*>(kept); }};
}

}  // namespace sepset::python
