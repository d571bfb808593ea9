// Indices may repeat, and the result must not depend on which thread comes first. So a CPU takes
// them in order, on one core. A GPU adds integers with atomics, and sorts the indices for the rest.
#include <algorithm>
#include <utility>

#include "core/copy/copy.hpp"
#include "ops/algorithms/algorithms.hpp"
#include "ops/algorithms/selection.hpp"
#include "support/dtype.hpp"

namespace kerna::ops::algorithms {
namespace {

constexpr KernelName scatter_kernel{"scatter", {"scatter", "walk", "index", "reals"}, true};
constexpr KernelName sorted_kernel{"scatter_sorted", scatter_kernel.files};
constexpr KernelName add_kernel{"add_integers", {"places", "walk", "index"}, true};
constexpr KernelName tally_kernel{"tally", add_kernel.files, true};

// The arrays are aligned if numbers are combined, and do not overlap.
struct Scatter {
  void run(Selection& selection, bool are_unique) const;
  void run_directly(const Layout& layout, const Index& index, int64_t shift, uint64_t bits,
                    bool is_serial) const;
  void run_sorted(Selection& selection) const;
  bool may_clash(const Layout& layout) const;
  kerna_dtype item_type(Walk& walk, uint64_t bits) const;

  const Array& target;
  const Array& values;
  Strides value_strides;  // along the selection's axes
  kerna_combine combine;
  Stream& stream;
};

// Only along an axis on which the target has no stride. Storing one value twice is no clash.
bool Scatter::may_clash(const Layout& layout) const {
  for (uint32_t axis = 0; axis < layout.ndim; ++axis) {
    const bool matters = combine != KERNA_COMBINE_REPLACE || value_strides[axis] != 0;
    if (layout.extents[axis] > 1 && layout.strides[axis] == 0 && matters) return true;
  }
  return false;
}

kerna_dtype Scatter::item_type(Walk& walk, uint64_t bits) const {
  if (combine != KERNA_COMBINE_REPLACE) return target.element().dtype;
  return walk.in_units(target.element().bytes, bits | values.position());
}

void Scatter::run(Selection& selection, bool are_unique) const {
  const Layout& layout = selection.layout;
  if (layout.count() == 0 || target.is_empty()) return;
  Device& device = target.device();
  const Index& index = selection.index();
  const bool clashes = !are_unique && may_clash(layout);
  if (!clashes || block_threads(device) == 1) {
    return run_directly(layout, index, selection.shift, selection.bits(target), clashes);
  }
  const Element& element = target.element();
  if (combine != KERNA_COMBINE_ADD || !is_integer(element.dtype) || element.bytes < 4) {
    return run_sorted(selection);
  }
  Walk walk(layout.shape(), layout.strides, value_strides, index.strides);
  const Grid grid = walk.spread(device);
  add_kernel.compiled(device)(stream, grid, Out{target, selection.shift}, In{values},
                              In{index.array}, walk, index.rule, int32_t{element.bytes == 8});
}

void Scatter::run_directly(const Layout& layout, const Index& index, int64_t shift, uint64_t bits,
                           bool is_serial) const {
  Walk walk(layout.shape(), layout.strides, value_strides, index.strides);
  const kerna_dtype dtype = item_type(walk, bits);
  Grid grid = walk.spread(target.device());
  if (is_serial) {
    grid.blocks = 1;
    walk.block_count = walk.count;
  }
  scatter_kernel.compiled(target.device(), dtype, combine != KERNA_COMBINE_REPLACE)(
      stream, grid, Out{target, shift}, In{values}, In{index.array}, walk, index.rule, combine);
}

void Scatter::run_sorted(Selection& selection) const {
  selection.locate(stream);
  const Rule& rule = selection.index().rule;
  const SortedPlaces sorted = sort_places(selection.index().array, rule.extent, stream);

  Layout lane_part = selection.layout;
  Layout position_part = selection.layout;
  for (uint32_t axis = 0; axis < lane_part.ndim; ++axis) {
    const bool is_position = axis >= selection.first && axis < selection.end;
    (is_position ? lane_part : position_part).extents[axis] = 1;
  }
  position_part.strides = value_strides;
  const Walk positions(position_part.shape(), {}, value_strides);
  Walk walk(lane_part.shape(), lane_part.strides, value_strides);
  const kerna_dtype dtype = item_type(walk, selection.bits(target) | position_part.stride_bits());
  const auto lane_rank = static_cast<int32_t>(walk.rank);
  const auto lanes = static_cast<uint64_t>(std::exchange(walk.count, positions.count));
  std::copy_n(positions.axes.begin(), positions.rank, walk.axes.begin() + walk.rank);
  walk.rank += positions.rank;

  constexpr uint64_t radix = 32;
  const auto count = static_cast<uint64_t>(positions.count);
  const Array totals =
      scratch(target, KERNA_UINT8, ceil_div(count, radix) * lane_part.bytes(), stream);
  const uint64_t threads = block_threads(target.device());
  const auto launch = [&](uint64_t size) {
    sorted_kernel.compiled(target.device(), dtype, combine != KERNA_COMBINE_REPLACE)(
        stream, {ceil_div(ceil_div(count, size) * lanes, threads), threads},
        Out{target, selection.shift}, In{values}, In{sorted.places}, In{sorted.order}, Out{totals},
        walk, lane_rank, lanes, rule.stride, size, combine);
  };
  for (uint64_t size = radix; size < count; size *= radix) launch(size);
  launch(1);
}

// Values that are the same for all that the mask picks need no counting. The mask is then an index,
// from 1, into an axis of one element.
void scatter_by_mask(const Array& target, const Array& mask, const Array& values, uint32_t axis,
                     kerna_combine combine, Stream& stream) {
  check_mask(target, mask, axis);
  const uint32_t end = axis + mask.layout().ndim;
  const size_t after = target.layout().ndim - end;
  const Shape given = values.shape();
  std::vector<int64_t> shape(target.shape().begin(), target.shape().begin() + axis);
  shape.push_back(given.size() > after ? given[given.size() - after - 1] : 1);
  shape.insert(shape.end(), target.shape().begin() + end, target.shape().end());
  const Strides strides = strides_within(values, shape, 0);
  Scatter job{target, values, strides, combine, stream};
  if (shape[axis] != 1) {
    Selection selection(target, axis, end, picked_places(target, mask, axis, shape[axis], stream));
    return job.run(selection, true);
  }
  if (target.is_empty()) return;
  std::fill_n(job.value_strides.begin() + axis, end - axis, 0);
  std::copy_n(strides.begin() + axis + 1, after, job.value_strides.begin() + end);
  const Array flags = readable(mask, stream, &target);
  const Index index{
      flags, strides_within(flags, flags.shape(), axis), {1, 0, 1, KERNA_BOOL, KERNA_INDEX_SKIP}};
  job.run_directly(target.layout(), index, 0, target.position(), false);
}

kerna_combine checked_combine(const Array& target, kerna_combine combine) {
  if (combine < KERNA_COMBINE_REPLACE || combine > KERNA_COMBINE_MAXIMUM) {
    fail(KERNA_ERROR_VALUE, "{} is no way to combine; see kerna_combine_value.", combine);
  }
  if (combine == KERNA_COMBINE_REPLACE) return combine;
  require_arithmetic(target, "a scatter that combines");
  if (target.element().dtype != KERNA_BOOL || combine >= KERNA_COMBINE_MINIMUM) return combine;
  return combine == KERNA_COMBINE_ADD ? KERNA_COMBINE_MAXIMUM : KERNA_COMBINE_MINIMUM;
}

}  // namespace

void scatter(const Array& target, std::span<const Array> indices, const Array& values,
             const kerna_index_options& options, Stream& stream) {
  require_device(values.device(), target.device(), "the array of values");
  if (values.element() != target.element()) {
    fail(KERNA_ERROR_TYPE, "cannot scatter {} into {}: the element types differ.",
         values.describe(), target.describe());
  }
  target.require_writable();
  const kerna_combine combine = checked_combine(target, options.combine);
  const bool is_mask =
      indices.size() == 1 && indices[0].element().dtype == KERNA_BOOL && !options.is_along;
  const RowMajor restated(target, is_mask ? indices[0].layout().ndim : indices.size(), options);

  const Array array = readable(restated(target), stream);
  const Array given = readable(restated(values), stream, &array);
  if (is_mask) {
    scatter_by_mask(array, restated(indices[0]), given, restated.options.axis, combine, stream);
  } else {
    Selection selection(array, restated(indices), restated.options, &array, stream);
    const Scatter job{array, given, strides_within(given, selection.layout.shape(), 0), combine,
                      stream};
    job.run(selection, options.are_unique != 0);
  }
  if (!is_aligned(target)) copy(restated(target), array, stream);
}

void count_indices(const Array& totals, const Array& indices, kerna_index_mode mode,
                   Stream& stream) {
  Device& device = totals.device();
  Selection selection(totals, {&indices, 1}, {.mode = mode}, &totals, stream);
  const Index& index = selection.index();
  if (block_threads(device) == 1 || index.rule.extent > tally_bins) {
    const Array one = scratch(totals, KERNA_INT64, 1, stream);
    fill(one, kerna_arg_int(1), stream);
    return Scatter{totals, one, {}, KERNA_COMBINE_ADD, stream}.run(selection, false);
  }
  // Few blocks, since each ends by adding all its counts; but none may count to 2^32.
  Walk walk(indices.shape(), {}, {}, index.strides);
  const auto count = static_cast<uint64_t>(walk.count);
  const uint64_t threads = block_threads(device);
  const uint64_t share = ceil_div(count, 8 * Target(device).compute_units * threads) * threads;
  const uint64_t each = std::clamp<uint64_t>(share, tally_bins, 1U << 31);
  walk.block_count = static_cast<int64_t>(each);
  tally_kernel.compiled(device)(stream, {ceil_div(count, each), threads}, Out{totals},
                                In{index.array}, walk, index.rule);
}

}  // namespace kerna::ops::algorithms
