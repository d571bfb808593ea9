#include "ops/algorithms/selection.hpp"

#include <algorithm>
#include <bit>

#include "ops/algorithms/algorithms.hpp"
#include "support/dtype.hpp"

namespace kerna::ops::algorithms {
namespace {

constexpr KernelName gather_kernel{"gather", {"gather", "walk", "index"}, true};
constexpr KernelName locate_kernel{"locate", {"places", "walk", "index"}, true};

// By NumPy's rule.
std::vector<int64_t> common_shape(std::vector<int64_t> shape, std::span<const Array> indices) {
  for (const Array& index : indices) {
    const Shape own = index.shape();
    const std::vector<int64_t> before = shape;
    if (own.size() > shape.size()) shape.insert(shape.begin(), own.size() - shape.size(), 1);
    for (size_t at = 0; at < own.size(); ++at) {
      int64_t& extent = shape[shape.size() - own.size() + at];
      if (extent == 1) extent = own[at];
      if (own[at] == extent || own[at] == 1) continue;
      fail(KERNA_ERROR_INDEX, "indices of the shape {} do not broadcast with the shape {}.",
           describe(own), describe(before));
    }
  }
  return shape;
}

void check_index(const Array& array, const Array& index) {
  require_device(index.device(), array.device(), "an array of indices");
  if (is_integer(index.element().dtype)) return;
  fail(KERNA_ERROR_TYPE, "indices are integers, but got {}.", index.describe());
}

}  // namespace

Places::Places(const Layout& layout, uint32_t first, uint32_t end) {
  Layout part = layout;
  for (uint32_t axis = 0; axis < part.ndim; ++axis) {
    if (axis < first || axis >= end) part.extents[axis] = 1;
  }
  const uint64_t bits = part.stride_bits();
  const Reach reach = part.reach();
  unit = bits == 0 ? 1 : int64_t{1} << std::countr_zero(bits);
  start = -reach.low / unit;
  const int64_t last = reach.high - static_cast<int64_t>(part.element.bytes);
  count = part.count() == 0 ? 0 : (last - reach.low) / unit + 1;
}

Strides Places::strides(const Strides& in_bytes) const {
  Strides result;
  std::ranges::transform(in_bytes, result.begin(), [&](int64_t bytes) { return bytes / unit; });
  return result;
}

Selection::Selection(const Array& array, std::span<const Array> given,
                     const kerna_index_options& options, const Array* written, Stream& stream)
    : layout(array.layout()),
      places_(layout, options.is_along ? 0 : options.axis,
              options.is_along ? layout.ndim : options.axis + static_cast<uint32_t>(given.size())) {
  if (given.empty()) fail(KERNA_ERROR_VALUE, "indexing takes at least one array of indices.");
  for (const Array& each : given) check_index(array, each);
  if (options.is_along) {
    if (given.size() != 1 || given[0].layout().ndim != layout.ndim) {
      fail(KERNA_ERROR_VALUE, "indexing along an axis of {} takes one array with as many axes.",
           array.describe());
    }
    layout.extents[options.axis] = 1;
    const Shape others = layout.shape();
    layout = broadcast(layout, common_shape({others.begin(), others.end()}, given)).layout;
    layout.strides[options.axis] = 0;
    end = layout.ndim;
  } else {
    set_axes(array.layout(), options.axis, options.axis + static_cast<uint32_t>(given.size()),
             common_shape({}, given));
  }

  uint32_t axis = options.axis;
  for (const Array& each : given) {
    const Rule rule{array.shape()[axis], strides_of(array)[axis], options.base,
                    each.element().dtype, options.mode};
    if (rule.extent == 0 && layout.count() != 0 && rule.mode != KERNA_INDEX_SKIP) {
      fail(KERNA_ERROR_INDEX, "every index is out of range for an axis of 0 elements.");
    }
    const Array index = readable(each, stream, written);
    indices.push_back({index, strides_within(index, positions(), first), rule});
    ++axis;
  }
  if (indices.size() > 1) locate(stream);
}

Selection::Selection(const Array& array, uint32_t axis, uint32_t axis_end, const Array& found)
    : places_(array.layout(), axis, axis_end) {
  set_axes(array.layout(), axis, axis_end, found.shape());
  index_by_places(found);
}

void Selection::set_axes(const Layout& array, uint32_t axis, uint32_t axis_end, Shape shape) {
  std::vector<int64_t> extents(array.extents.begin(), array.extents.begin() + axis);
  extents.insert(extents.end(), shape.begin(), shape.end());
  extents.insert(extents.end(), array.extents.begin() + axis_end,
                 array.extents.begin() + array.ndim);
  layout = Layout::dense(array.element, extents, KERNA_ROW_MAJOR);
  first = axis;
  end = axis + static_cast<uint32_t>(shape.size());
  for (uint32_t at = 0; at < layout.ndim; ++at) {
    layout.strides[at] = at < first ? array.strides[at]
                         : at < end ? 0
                                    : array.strides[at - end + axis_end];
  }
}

void Selection::index_by_places(const Array& found) {
  std::fill(layout.strides.begin() + first, layout.strides.begin() + end, 0);
  const Rule rule{places_.count, places_.unit, 0, KERNA_INT64, KERNA_INDEX_SKIP};
  indices.clear();
  indices.push_back({found, strides_within(found, positions(), first), rule});
  shift = -places_.start * places_.unit;
  is_located_ = true;
}

void Selection::locate(Stream& stream) {
  if (is_located_) return;
  Device& device = stream.device();
  const Array found = new_array(index().array, Element::of(KERNA_INT64, 0), positions(), stream);
  for (const Index& each : indices) {
    Walk walk(positions(), strides_of(found), from_axis(places_.strides(layout.strides), first),
              from_axis(each.strides, first));
    Rule rule = each.rule;
    rule.stride /= places_.unit;
    const Grid grid = walk.spread(device);
    locate_kernel.compiled(device)(stream, grid, Out{found}, In{each.array}, walk, rule,
                                   places_.start, int32_t{&each == &index()});
  }
  index_by_places(found);
}

RowMajor::RowMajor(const Array& array, size_t covered, const kerna_index_options& given)
    : options(given), is_reversed(given.order != KERNA_ROW_MAJOR) {
  require_base(options.base);
  if (options.mode < KERNA_INDEX_CHECK || options.mode > KERNA_INDEX_SKIP) {
    fail(KERNA_ERROR_VALUE, "{} is no mode; see kerna_index_mode_value.", options.mode);
  }
  const uint32_t ndim = array.layout().ndim;
  if (options.axis + covered > ndim) {
    fail(KERNA_ERROR_INDEX, "cannot index {} of {}, from axis {} on.",
         covered == 1 ? "1 axis" : text("{} axes", covered), array.describe(), options.axis);
  }
  if (!is_reversed) return;
  Layout::dense(array.element(), {}, options.order);  // It refuses what is no order.
  options.axis = ndim - options.axis - static_cast<uint32_t>(covered);
}

std::vector<Array> RowMajor::operator()(std::span<const Array> indices) const {
  std::vector<Array> result;
  result.reserve(indices.size());
  for (size_t at = 0; at < indices.size(); ++at) {
    result.push_back((*this)(indices[is_reversed ? indices.size() - 1 - at : at]));
  }
  return result;
}

Strides strides_within(const Array& array, Shape shape, uint32_t first) {
  Strides strides{};
  std::copy_n(broadcast(array.layout(), shape).layout.strides.begin(), shape.size(),
              strides.begin() + first);
  return strides;
}

Strides from_axis(Strides strides, uint32_t axis) {
  std::shift_left(strides.begin(), strides.end(), axis);
  return strides;
}

Array gathered(const Array& source, const Selection& selection, Stream& stream) {
  Array result = new_array(source, source.element(), selection.layout.shape(), stream);
  if (result.is_empty()) return result;
  const Index& index = selection.index();
  Walk walk(result.shape(), strides_of(result), selection.layout.strides, index.strides);
  const kerna_dtype unit = walk.in_units(source.element().bytes, selection.bits(source));
  const Grid grid = walk.spread(source.device());
  gather_kernel.compiled(source.device(), unit)(
      stream, grid, Out{result}, In{source, selection.shift}, In{index.array}, walk, index.rule);
  return result;
}

uint64_t Selection::bits(const Array& array) const {
  const Rule& rule = index().rule;
  const auto moves = static_cast<uint64_t>(shift | (rule.extent > 1 ? rule.stride : 0));
  return array.is_empty() ? 0 : array.position() | moves;
}

Array gather(const Array& source, std::span<const Array> indices,
             const kerna_index_options& options, Stream& stream) {
  const RowMajor restated(source, indices.size(), options);
  const Array array = restated(source);
  const Selection selection(array, restated(indices), restated.options, nullptr, stream);
  return restated(gathered(array, selection, stream));
}

}  // namespace kerna::ops::algorithms
