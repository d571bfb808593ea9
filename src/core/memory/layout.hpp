// Element type, shape and strides, and the arithmetic of views. Knows no memory.
#pragma once

#include <kerna/kerna.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace kerna {

struct Element {
  // Checks what a caller gave: `bytes` is needed for records alone.
  static Element of(kerna_dtype dtype, uint64_t bytes);

  std::string name() const;  // "float32", "12-byte record"
  uint64_t alignment() const;
  // Records of one size are copied to each other as bytes, whatever their fields.
  bool operator==(const Element& other) const {
    return dtype == other.dtype && bytes == other.bytes;
  }

  kerna_dtype dtype;
  uint64_t bytes;
  kerna_dtype definition = KERNA_UNKNOWN;  // of a record whose fields are known
};

using Shape = std::span<const int64_t>;

// "(3, 4)", "(3,)".
std::string describe(Shape shape);

// Offsets from the first element: where the lowest element starts, and where the highest ends.
struct Reach {
  int64_t low;
  int64_t high;
};

struct Layout {
  // Both refuse a shape or strides whose size overflows, so later arithmetic needs no checks.
  static Layout dense(Element element, Shape shape, kerna_order order);
  static Layout strided(Element element, Shape shape, const int64_t* strides);

  Shape shape() const { return {extents.data(), ndim}; }
  uint64_t count() const;
  uint64_t bytes() const { return count() * element.bytes; }
  Reach reach() const;
  // The bits of all the strides that are followed, whose lowest tells the elements' alignment.
  uint64_t stride_bits() const;
  kerna_order order() const;
  bool is_dense(kerna_order wanted) const;
  bool is_contiguous() const;  // dense, in row- or column-major order
  bool is_packed() const;      // dense, with its axes in any order
  bool repeats_elements() const;
  bool may_overlap_itself() const;

  // The dense layout whose axes are in the same order in memory.
  Layout packed() const;

  Element element;
  uint32_t ndim = 0;
  std::array<int64_t, KERNA_MAX_DIMS> extents{};
  std::array<int64_t, KERNA_MAX_DIMS> strides{};
};

// The axes, from the smallest stride to the largest.
std::array<uint32_t, KERNA_MAX_DIMS> axes_by_stride(const Layout& layout);

// A layout over the same memory, and how far its first element has moved.
struct View {
  Layout layout;
  int64_t shift = 0;
};

View slice(const Layout& layout, uint32_t axis, int64_t start, int64_t count, int64_t step);
View select(const Layout& layout, uint32_t axis, int64_t index);
View transpose(const Layout& layout, const uint32_t* axes);
View reshape(const Layout& layout, Shape shape, kerna_order order);
View broadcast(const Layout& layout, Shape shape);
View restride(const Layout& layout, Shape shape, const int64_t* strides);
View reinterpret(const Layout& layout, Element element, kerna_order order);

}  // namespace kerna
