// The elements that arrays of indices pick from an array. All here is row-major.
#pragma once

#include <vector>

#include "ops/algorithms/kernels.hpp"

namespace kerna::ops::algorithms {

// How a kernel gets from an index to an offset.
struct Rule {
  int64_t extent;
  int64_t stride;
  int64_t base;
  kerna_dtype dtype;
  kerna_index_mode mode;
};

struct Index {
  Array array;
  Strides strides;  // along the selection's axes
  Rule rule;
};

// Numbers the elements along some of an array's axes by where they are in memory. One such *place*
// stands for several indices, or for a true element of a mask, and is no wider than it must be.
struct Places {
  Places(const Layout& layout, uint32_t first, uint32_t end);

  Strides strides(const Strides& in_bytes) const;

  int64_t unit;   // the bytes from one to the next
  int64_t start;  // that of the first element
  int64_t count;
};

class Selection {
 public:
  // Checks the indices, and copies those that a kernel cannot read while it writes `written`.
  Selection(const Array& array, std::span<const Array> given, const kerna_index_options& options,
            const Array* written, Stream& stream);
  // By a vector of the places of the axes from `axis` up to `axis_end`.
  Selection(const Array& array, uint32_t axis, uint32_t axis_end, const Array& found);

  // Leaves one index, which holds places.
  void locate(Stream& stream);

  // Those of the offsets in the array that `layout` leaves out; see Walk::in_units().
  uint64_t bits(const Array& array) const;
  const Index& index() const { return indices.front(); }
  Shape positions() const { return layout.shape().subspan(first, end - first); }

  Layout layout;  // Its strides are the array's, and 0 where only the indices move.
  uint32_t first = 0;
  uint32_t end = 0;  // The indices vary along the axes from `first` up to here.
  std::vector<Index> indices;
  int64_t shift = 0;  // from the array's first element to where the offsets start

 private:
  void set_axes(const Layout& array, uint32_t axis, uint32_t axis_end, Shape shape);
  void index_by_places(const Array& found);

  Places places_;
  bool is_located_ = false;
};

// Checks a request, and restates a column-major one as row-major, with every array's axes reversed.
struct RowMajor {
  // `covered` axes of the array take the indices.
  RowMajor(const Array& array, size_t covered, const kerna_index_options& given);

  // Each is its own inverse.
  Array operator()(const Array& array) const { return is_reversed ? reversed_axes(array) : array; }
  std::vector<Array> operator()(std::span<const Array> indices) const;

  kerna_index_options options;
  bool is_reversed;
};

// The strides of `array` when it is broadcast to `shape`, and that starts at the axis `first`.
Strides strides_within(const Array& array, Shape shape, uint32_t first);
// Without those before `axis`.
Strides from_axis(Strides strides, uint32_t axis);

Array gathered(const Array& source, const Selection& selection, Stream& stream);

// The places of the elements that `mask` picks from `array`, which must number `count`.
Array picked_places(const Array& array, const Array& mask, uint32_t axis, int64_t count,
                    Stream& stream);
void check_mask(const Array& array, const Array& mask, uint32_t axis);

// Adds to int64 `totals`, a vector, how often each of its indices comes.
void count_indices(const Array& totals, const Array& indices, kerna_index_mode mode,
                   Stream& stream);

struct SortedPlaces {
  Array places;
  Array order;  // where each came from
};

// Stably. Each is below `count`, or is -1.
SortedPlaces sort_places(const Array& places, int64_t count, Stream& stream);

}  // namespace kerna::ops::algorithms
