// Strided arrays in a declared signature: "const float a[:, :]", or "float a[()]" for no axes.
// Each stands for a pointer, an offset, and an extent and a stride for each axis.
#pragma once

#include <map>

#include "compile/signature/signature.hpp"

namespace kerna::compile {

// The number of axes of each strided array, by the index of its pointer among the parameters.
using StridedArrays = std::map<size_t, uint32_t>;

// The 64-bit integers that follow such a pointer.
constexpr size_t implied_by_strided(uint32_t ndim) { return 1 + 2 * size_t{ndim}; }

struct Declared {
  Signature signature;
  StridedArrays strided;
};

// declare(), for parameters that may include strided arrays.
Declared declare_strided(const Signature& known, std::string_view parameters);

// As the user declared it, with each strided array as one parameter.
std::string describe(const Declared& declared);

}  // namespace kerna::compile
