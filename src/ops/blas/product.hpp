// A batch of matrix products, to which blas.cpp reduces each routine, and three ways to run it.
#pragma once

#include "core/memory/array.hpp"

namespace kerna::blas {

// The type in which products are summed. Integers wrap around, so their sign does not matter.
kerna_dtype sum_type(kerna_dtype dtype);

// What a device's code needs in front of kernels/blas/numbers.h.
std::string type_defines(kerna_dtype dtype);

// With an axis of extent 1 put in at `axis`.
Layout with_unit_axis(Layout layout, uint32_t axis);

// Alpha or beta, in the sum's type.
struct Factor {
  uint64_t bits[2];
  bool is_zero;
};

struct Operand {
  int64_t extent(uint32_t axis) const { return array.shape()[axis]; }
  int64_t stride(uint32_t axis) const {
    return array.layout().strides[axis] / static_cast<int64_t>(array.element().bytes);
  }
  Operand transposed() const;

  Array array;  // of shape (batch, rows, columns), aligned, and not empty
  bool is_conjugated = false;
};

// c = alpha a b + beta c, where c overlaps neither a nor b.
struct Product {
  int64_t batch() const { return c.extent(0); }
  int64_t m() const { return c.extent(1); }
  int64_t n() const { return c.extent(2); }
  int64_t k() const { return a.extent(2); }
  kerna_dtype dtype() const { return c.array.element().dtype; }
  // The same sums, as c' = alpha b' a' + beta c'.
  Product transposed() const {
    return {alpha, b.transposed(), a.transposed(), beta, c.transposed()};
  }

  Factor alpha;
  Operand a, b;
  Factor beta;
  Operand c;
};

// False, with nothing done, if the device has no library for it.
bool multiply_by_library(const Product& product, Stream& stream);
// By a kernel that loads tiles of a and b, and uses each value many times.
void multiply_by_tiles(const Product& product, Stream& stream);
// As a reduction, for products in which a tile would be mostly empty.
void multiply_by_sums(const Product& product, Stream& stream);

// Sets c from `parts`, of the sum's type, whose first axis is to be summed over.
void finish_from_parts(const Product& product, const Array& parts, Stream& stream);
// y = alpha x + beta y. The type of x is that of y, or the sum's.
void add_scaled(const Factor& alpha, const Array& x, const Factor& beta, const Array& y,
                Stream& stream);

}  // namespace kerna::blas
