// What the algorithms share: their kernels, walks over arrays, and arrays that kernels can take.
#pragma once

#include <optional>

#include "ops/kernel.hpp"

namespace kerna::ops::algorithms {

// The kernels have these as macros.
constexpr int64_t max_axes = KERNA_MAX_DIMS + 2;
constexpr int64_t mask_tile = 4096;
constexpr int64_t tally_bins = 4096;
constexpr int64_t short_row_bytes = 16384;
constexpr int64_t wide_sums = 1;  // in a variant: block_sum.h adds in 64 bits

// One of kernels/algorithms, whose common.h says what `dtype` and `variant` become.
struct KernelName {
  const Kernel& compiled(Device& device, kerna_dtype dtype = KERNA_UINT8,
                         int64_t variant = 0) const;

  std::string_view name;
  std::array<std::string_view, 4> files;  // its own first, and then those that it needs
  bool can_fail = false;
};

// 256 on a GPU that allows it. Otherwise 1, and then no kernel has a barrier.
uint64_t block_threads(const Device& device);

// The `dtype` of a kernel that moves this many bytes at a time: a power of two, up to 16.
kerna_dtype unit_type(uint64_t bytes);

using Strides = std::array<int64_t, KERNA_MAX_DIMS>;

// Three sets of strides over one shape, with as few axes as keep the row-major order.
struct Walk {
  struct Axis {
    int64_t extent;
    std::array<int64_t, 3> strides;
  };

  Walk(Shape shape, const Strides& a, const Strides& b = {}, const Strides& c = {});

  // Makes it visit the elements of the first two arrays in the widest units that their alignment
  // allows, which may be parts of an element or several. `bits` has every other offset's bits.
  kerna_dtype in_units(uint64_t element_bytes, uint64_t bits);

  // Shares it among blocks.
  Grid spread(const Device& device);

  int64_t count = 1;
  int64_t block_count = 0;
  int64_t rank = 0;
  std::array<Axis, max_axes> axes{};

 private:
  void add_slower(const Axis& axis);
};

inline const Strides& strides_of(const Array& array) { return array.layout().strides; }
Array new_array(const Array& beside, const Element& element, Shape shape, Stream& stream);
Array reversed_axes(const Array& array);
bool overlap(const Array& a, const Array& b);
// The lowest of these tells the alignment of all its elements.
uint64_t offset_bits(const Array& array);
bool is_aligned(const Array& array);

// A row-major copy.
Array dense_copy(const Array& array, Stream& stream);
// The array, or else a copy that a kernel can read as numbers while it writes `written`.
Array readable(const Array& array, Stream& stream, const Array* written = nullptr);

// Where a kernel writes a result: in the array if that `suits`, or else in a row-major stand-in.
class Destination {
 public:
  Destination(const Array& array, bool suits, Stream& stream);

  const Array& get() const { return stand_in_ ? *stand_in_ : array_; }
  void finish() const;

 private:
  const Array array_;
  Stream& stream_;
  std::optional<Array> stand_in_;
};

// `what` names the array in the message.
void require_type(const Array& array, kerna_dtype dtype, const char* what);
void require_shape(const Array& array, Shape shape, const char* what);
void require_arithmetic(const Array& array, const char* what);
void require_base(uint32_t base);

}  // namespace kerna::ops::algorithms
