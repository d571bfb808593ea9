#include "core/memory/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "core/memory/records.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

// Far above any memory, and low enough that a sum over all the axes cannot overflow.
constexpr int64_t max_bytes = int64_t{1} << 58;

bool multiply_within_limit(int64_t a, int64_t b, int64_t& product) {
  return !__builtin_mul_overflow(a, b, &product) && product <= max_bytes && product >= -max_bytes;
}

void check_order(kerna_order order) {
  if (order != KERNA_ROW_MAJOR && order != KERNA_COLUMN_MAJOR) {
    fail(KERNA_ERROR_VALUE, "{} is no order; use KERNA_ROW_MAJOR or KERNA_COLUMN_MAJOR.", order);
  }
}

void check_axis(const Layout& layout, uint32_t axis) {
  if (axis >= layout.ndim) {
    fail(KERNA_ERROR_INDEX, "axis {} is out of range for an array of shape {}.", axis,
         describe(layout.shape()));
  }
}

void check_ndim(Shape shape) {
  if (shape.size() > KERNA_MAX_DIMS) {
    fail(KERNA_ERROR_VALUE, "an array can have {} dimensions at most, not {}.", KERNA_MAX_DIMS,
         shape.size());
  }
}

// The axis that changes `rank`-th fastest.
uint32_t axis_at(uint32_t rank, uint32_t ndim, kerna_order order) {
  return order == KERNA_COLUMN_MAJOR ? rank : ndim - 1 - rank;
}

template <class AxisAt>
bool has_no_gaps(const Layout& layout, AxisAt axis_at_rank) {
  auto expected = static_cast<int64_t>(layout.element.bytes);
  for (uint32_t rank = 0; rank < layout.ndim; ++rank) {
    const uint32_t axis = axis_at_rank(rank);
    if (layout.extents[axis] != 1 && layout.strides[axis] != expected) return layout.count() == 0;
    expected *= layout.extents[axis];
  }
  return true;
}

// `shape` with its -1, if it has one, replaced by what makes `count` elements.
std::array<int64_t, KERNA_MAX_DIMS> complete_shape(Shape shape, uint64_t count) {
  check_ndim(shape);
  std::array<int64_t, KERNA_MAX_DIMS> extents{};
  std::copy(shape.begin(), shape.end(), extents.begin());
  const auto open = std::find(extents.begin(), extents.end(), -1);
  if (open == extents.end()) return extents;
  *open = 1;
  const uint64_t rest =
      Layout::dense({KERNA_UINT8, 1}, {extents.data(), shape.size()}, KERNA_ROW_MAJOR).count();
  if (rest == 0) {
    fail(KERNA_ERROR_VALUE, "cannot reshape to {}: beside a 0, the -1 could be anything.",
         describe(shape));
  }
  *open = static_cast<int64_t>(count / rest);
  return extents;
}

}  // namespace

Element Element::of(kerna_dtype dtype, uint64_t bytes) {
  if (const Record* record = find_record(dtype)) {
    if (bytes != 0 && bytes != record->bytes) {
      fail(KERNA_ERROR_VALUE, "the record was defined with {}, not {}.",
           counted(record->bytes, "byte"), bytes);
    }
    return {KERNA_RECORD, record->bytes, dtype};
  }
  if (dtype == KERNA_RECORD) {
    if (bytes == 0 || bytes > UINT32_MAX) {
      fail(KERNA_ERROR_VALUE, "a record's item_bytes must be from 1 to {}, not {}.", UINT32_MAX,
           bytes);
    }
    return {dtype, bytes};
  }
  const DtypeTraits& type = traits(dtype);
  if (type.bytes == 0) fail(KERNA_ERROR_VALUE, "{} is no element type (dtype).", dtype);
  if (bytes != 0 && bytes != type.bytes) {
    fail(KERNA_ERROR_VALUE, "one {} has {}, not {}.", type.name, counted(type.bytes, "byte"),
         bytes);
  }
  return {dtype, type.bytes};
}

std::string Element::name() const {
  return dtype == KERNA_RECORD ? text("{}-byte record", bytes) : traits(dtype).name;
}

uint64_t Element::alignment() const { return std::max(traits(part_type(dtype)).bytes, 1U); }

std::string describe(Shape shape) {
  return text("({}{})", join(shape), shape.size() == 1 ? "," : "");
}

Layout Layout::dense(Element element, Shape shape, kerna_order order) {
  check_ndim(shape);
  check_order(order);
  Layout layout{element, static_cast<uint32_t>(shape.size())};
  auto stride = static_cast<int64_t>(element.bytes);
  for (uint32_t rank = 0; rank < layout.ndim; ++rank) {
    const uint32_t axis = axis_at(rank, layout.ndim, order);
    if (shape[axis] < 0) {
      fail(KERNA_ERROR_VALUE, "the shape {} has a negative extent.", describe(shape));
    }
    layout.extents[axis] = shape[axis];
    layout.strides[axis] = stride;
    if (!multiply_within_limit(stride, std::max<int64_t>(shape[axis], 1), stride)) {
      fail(KERNA_ERROR_VALUE, "{} array of shape {} is too large: its size in bytes overflows.",
           with_article(element.name()), describe(shape));
    }
  }
  return layout;
}

Layout Layout::strided(Element element, Shape shape, const int64_t* strides) {
  Layout layout = dense(element, shape, KERNA_ROW_MAJOR);
  for (uint32_t axis = 0; axis < layout.ndim; ++axis) {
    if (shape[axis] <= 1) continue;  // Never followed, so libraries leave anything there.
    int64_t length = 0;
    if (!multiply_within_limit(strides[axis], shape[axis], length)) {
      fail(KERNA_ERROR_VALUE, "the strides {} are too large for the shape {}: a size overflows.",
           describe({strides, shape.size()}), describe(shape));
    }
    layout.strides[axis] = strides[axis];
  }
  return layout;
}

uint64_t Layout::count() const {
  uint64_t product = 1;
  for (const int64_t extent : shape()) product *= static_cast<uint64_t>(extent);
  return product;
}

Reach Layout::reach() const {
  Reach reach{0, static_cast<int64_t>(element.bytes)};
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    if (extents[axis] == 0) return {0, 0};
    (strides[axis] < 0 ? reach.low : reach.high) += strides[axis] * (extents[axis] - 1);
  }
  return reach;
}

uint64_t Layout::stride_bits() const {
  uint64_t bits = 0;
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    if (extents[axis] > 1) bits |= static_cast<uint64_t>(strides[axis]);
  }
  return bits;
}

kerna_order Layout::order() const {
  uint32_t long_axes = 0;
  int64_t previous = 0;
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    if (extents[axis] <= 1) continue;
    if (std::abs(strides[axis]) <= previous) return KERNA_ROW_MAJOR;
    previous = std::abs(strides[axis]);
    ++long_axes;
  }
  return long_axes > 1 ? KERNA_COLUMN_MAJOR : KERNA_ROW_MAJOR;
}

bool Layout::is_dense(kerna_order wanted) const {
  return has_no_gaps(*this, [&](uint32_t rank) { return axis_at(rank, ndim, wanted); });
}

bool Layout::is_contiguous() const { return is_dense(order()); }

bool Layout::is_packed() const {
  return has_no_gaps(*this, [axes = axes_by_stride(*this)](uint32_t rank) { return axes[rank]; });
}

bool Layout::repeats_elements() const {
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    if (extents[axis] > 1 && strides[axis] == 0) return count() != 0;
  }
  return false;
}

// It surely does not if each axis steps over all that the faster ones cover.
bool Layout::may_overlap_itself() const {
  if (count() == 0) return false;
  const auto axes = axes_by_stride(*this);
  auto covered = static_cast<int64_t>(element.bytes);
  for (const uint32_t axis : std::span(axes).first(ndim)) {
    if (extents[axis] > 1 && std::abs(strides[axis]) < covered) return true;
    covered += std::abs(strides[axis]) * (extents[axis] - 1);
  }
  return false;
}

Layout Layout::packed() const {
  Layout layout = *this;
  const auto axes = axes_by_stride(*this);
  auto stride = static_cast<int64_t>(element.bytes);
  for (uint32_t rank = 0; rank < ndim; ++rank) {
    layout.strides[axes[rank]] = stride;
    stride *= extents[axes[rank]];
  }
  return layout;
}

std::array<uint32_t, KERNA_MAX_DIMS> axes_by_stride(const Layout& layout) {
  std::array<uint32_t, KERNA_MAX_DIMS> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(std::span(axes).first(layout.ndim), {}, [&](uint32_t axis) {
    return std::pair(std::abs(layout.strides[axis]), ~axis);
  });
  return axes;
}

View slice(const Layout& layout, uint32_t axis, int64_t start, int64_t count, int64_t step) {
  check_axis(layout, axis);
  if (count < 0) fail(KERNA_ERROR_VALUE, "a slice cannot have a negative count ({}).", count);
  if (step == 0) fail(KERNA_ERROR_VALUE, "a slice cannot have a step of 0.");
  View view{layout};
  view.layout.extents[axis] = count;
  if (count == 0) return view;
  const int64_t extent = layout.extents[axis];
  const auto is_inside = [&](int64_t index) { return index >= 0 && index < extent; };
  int64_t travel = 0;
  if (!is_inside(start) || !multiply_within_limit(step, count - 1, travel) ||
      !is_inside(start + travel)) {
    fail(KERNA_ERROR_INDEX,
         "a slice of {} from index {} in steps of {} is out of range for axis {} of shape {}.",
         count, start, step, axis, describe(layout.shape()));
  }
  view.shift = start * layout.strides[axis];
  if (count > 1) view.layout.strides[axis] *= step;
  return view;
}

View select(const Layout& layout, uint32_t axis, int64_t index) {
  check_axis(layout, axis);
  if (index < 0 || index >= layout.extents[axis]) {
    fail(KERNA_ERROR_INDEX, "index {} is out of range for axis {} of shape {}.", index, axis,
         describe(layout.shape()));
  }
  View view{{layout.element, layout.ndim - 1}, index * layout.strides[axis]};
  for (uint32_t kept = 0; kept < view.layout.ndim; ++kept) {
    const uint32_t source = kept < axis ? kept : kept + 1;
    view.layout.extents[kept] = layout.extents[source];
    view.layout.strides[kept] = layout.strides[source];
  }
  return view;
}

View transpose(const Layout& layout, const uint32_t* axes) {
  View view{layout};
  std::array<bool, KERNA_MAX_DIMS> is_taken{};
  for (uint32_t axis = 0; axis < layout.ndim; ++axis) {
    const uint32_t source = axes ? axes[axis] : layout.ndim - 1 - axis;
    check_axis(layout, source);
    if (is_taken[source]) fail(KERNA_ERROR_VALUE, "cannot transpose: axis {} is repeated.", source);
    is_taken[source] = true;
    view.layout.extents[axis] = layout.extents[source];
    view.layout.strides[axis] = layout.strides[source];
  }
  return view;
}

View reshape(const Layout& layout, Shape shape, kerna_order order) {
  const auto extents = complete_shape(shape, layout.count());
  Layout result = Layout::dense(layout.element, {extents.data(), shape.size()}, order);
  if (result.count() != layout.count()) {
    fail(KERNA_ERROR_VALUE, "cannot reshape an array of shape {} to {}: it has {}.",
         describe(layout.shape()), describe(shape), counted(layout.count(), "element"));
  }
  if (layout.count() == 0) return {result};

  // Going from the fastest axis, each new one is cut from a run of evenly spaced elements.
  uint32_t next_rank = 0;
  int64_t run = 1;
  auto stride = static_cast<int64_t>(layout.element.bytes);
  for (uint32_t rank = 0; rank < result.ndim; ++rank) {
    const uint32_t axis = axis_at(rank, result.ndim, order);
    while (run % result.extents[axis] != 0) {
      const uint32_t old = axis_at(next_rank++, layout.ndim, order);
      if (layout.extents[old] == 1) continue;
      if (run == 1) stride = layout.strides[old];
      if (layout.strides[old] != stride * run) {
        fail(KERNA_ERROR_UNSUPPORTED,
             "cannot reshape an array of shape {} and strides {} to {} without a copy; copy it "
             "first.",
             describe(layout.shape()), describe({layout.strides.data(), layout.ndim}),
             describe(shape));
      }
      run *= layout.extents[old];
    }
    result.strides[axis] = stride;
    stride *= result.extents[axis];
    run /= result.extents[axis];
  }
  return {result};
}

View broadcast(const Layout& layout, Shape shape) {
  Layout result = Layout::dense(layout.element, shape, KERNA_ROW_MAJOR);
  result.strides = {};
  bool fits = layout.ndim <= result.ndim;
  for (uint32_t axis = 0; fits && axis < layout.ndim; ++axis) {
    const uint32_t target = axis + result.ndim - layout.ndim;
    if (layout.extents[axis] == shape[target]) {
      result.strides[target] = layout.strides[axis];
    } else {
      fits = layout.extents[axis] == 1;
    }
  }
  if (!fits) {
    fail(KERNA_ERROR_VALUE, "cannot broadcast an array of shape {} to {}.",
         describe(layout.shape()), describe(shape));
  }
  return {result};
}

View restride(const Layout& layout, Shape shape, const int64_t* strides) {
  const Layout result = Layout::strided(layout.element, shape, strides);
  if (result.reach().low < layout.reach().low || result.reach().high > layout.reach().high) {
    fail(KERNA_ERROR_INDEX,
         "a view of shape {} and strides {} would leave an array of shape {} and strides {}.",
         describe(shape), describe({strides, shape.size()}), describe(layout.shape()),
         describe({layout.strides.data(), layout.ndim}));
  }
  return {result};
}

View reinterpret(const Layout& layout, Element element, kerna_order order) {
  check_order(order);
  View view{layout};
  view.layout.element = element;
  if (element.bytes == layout.element.bytes) return view;

  const auto refuse = [&](const std::string& why) {
    fail(KERNA_ERROR_VALUE, "cannot view {} array of shape {} as {}: {}.",
         with_article(layout.element.name()), describe(layout.shape()), element.name(), why);
  };
  if (layout.ndim == 0) refuse("it has no axis that could change size");
  const uint32_t axis = axis_at(0, layout.ndim, order);
  const auto old_bytes = static_cast<int64_t>(layout.element.bytes);
  const auto new_bytes = static_cast<int64_t>(element.bytes);
  if (layout.extents[axis] > 1 && layout.strides[axis] != old_bytes && layout.count() != 0) {
    refuse(text("axis {} is not contiguous; copy it first", axis));
  }
  const int64_t length = layout.extents[axis] * old_bytes;
  if (length % new_bytes != 0) {
    refuse(text("axis {} has {} bytes, which is no multiple of {}", axis, length, new_bytes));
  }
  view.layout.extents[axis] = length / new_bytes;
  view.layout.strides[axis] = new_bytes;
  return view;
}

}  // namespace kerna
