// Selection by a mask. kernels/algorithms/select.h has the method.
#include <algorithm>
#include <bit>

#include "core/copy/copy.hpp"
#include "core/copy/host_copy.hpp"
#include "ops/algorithms/algorithms.hpp"
#include "ops/algorithms/selection.hpp"

namespace kerna::ops::algorithms {
namespace {

constexpr KernelName count_tiles{"count_tiles", {"select", "walk", "block_sum"}};
constexpr KernelName sum_tiles{"sum_tiles", count_tiles.files};
constexpr KernelName pick_kernel{"pick", count_tiles.files, true};
constexpr int64_t gives_offsets = 2;

// A mask whose true elements have been counted.
class Marks {
 public:
  // They will pick elements of `bytes` bytes; or, if that is 0, give offsets.
  Marks(const Array& mask, uint64_t bytes, Stream& stream);

  Array total() const { return starts_.view(kerna::select(starts_.layout(), 0, tiles_)); }
  int64_t wait_for_total() const;

  // For each true element, stores in the vector `result` its offset by these strides, plus `start`;
  // or the element of `source` that is there.
  void pick(const Array& result, const Strides& strides, int64_t start, const Array* source,
            int64_t wanted = -1) const;

 private:
  const Kernel& kernel(const KernelName& name) const {
    return name.compiled(stream_.device(), bytes_ == 0 ? KERNA_INT64 : unit_type(bytes_),
                         wide_sums | (bytes_ == 0 ? gives_offsets : 0));
  }
  Grid grid() const { return {static_cast<uint64_t>(tiles_), block_threads(stream_.device())}; }

  const Layout layout_;
  const uint64_t bytes_;
  Stream& stream_;
  const int64_t tiles_;
  const Array sets_;
  const Array starts_;
};

Marks::Marks(const Array& mask, uint64_t bytes, Stream& stream)
    : layout_(mask.layout()),
      bytes_(bytes),
      stream_(stream),
      tiles_(static_cast<int64_t>(std::max<uint64_t>(ceil_div(layout_.count(), mask_tile), 1))),
      sets_(scratch(mask, KERNA_UINT16, grid().blocks * mask_tile / 16, stream)),
      starts_(scratch(mask, KERNA_INT64, grid().blocks + 1, stream)) {
  const Array dense = mask.is_row_major() ? mask : dense_copy(mask, stream);
  const int32_t has_vectors = !dense.is_empty() && dense.position() % 16 == 0;
  kernel(count_tiles)(stream, grid(), In{dense}, Out{sets_}, Out{starts_}, layout_.count(),
                      has_vectors);
  kernel(sum_tiles)(stream, {1, grid().threads}, Out{starts_}, tiles_);
}

int64_t Marks::wait_for_total() const {
  int64_t count = 0;
  transfer(Direction::down, total(), reinterpret_cast<std::byte*>(&count), nullptr, stream_, {});
  return count;
}

void Marks::pick(const Array& result, const Strides& strides, int64_t start, const Array* source,
                 int64_t wanted) const {
  if (result.is_empty() && wanted < 0) return;
  kernel(pick_kernel)(stream_, grid(), Out{result}, In{source ? *source : sets_}, In{sets_},
                      In{starts_}, Walk(layout_.shape(), strides), strides_of(result)[0], start,
                      wanted);
}

// Those that are left over pick nothing.
Array places_of(const Marks& marks, const Array& array, uint32_t axis, uint32_t end, int64_t room,
                bool may_be_fewer, int64_t wanted, Stream& stream) {
  Array found = scratch(array, KERNA_INT64, static_cast<uint64_t>(room), stream);
  if (may_be_fewer) fill(found, kerna_arg_int(-1), stream);
  const Places places(array.layout(), axis, end);
  marks.pick(found, from_axis(places.strides(strides_of(array)), axis), places.start, nullptr,
             wanted);
  return found;
}

// Whether the mask picks single elements that a kernel can move at one go.
bool picks_units(const Array& source, const Array& mask) {
  const uint64_t bytes = source.element().bytes;
  return source.layout().count() == mask.layout().count() && !source.is_empty() &&
         std::has_single_bit(bytes) && bytes <= 16 && offset_bits(source) % bytes == 0;
}

void check_count(const Array& count, const Array& mask) {
  require_device(count.device(), mask.device(), "the count");
  require_type(count, KERNA_INT64, "the count");
  count.require_writable();
  if (count.layout().count() == 1) return;
  fail(KERNA_ERROR_VALUE, "the count takes one element, but is {}.", count.describe());
}

}  // namespace

void check_mask(const Array& array, const Array& mask, uint32_t axis) {
  require_device(mask.device(), array.device(), "the mask");
  require_type(mask, KERNA_BOOL, "a mask");
  const Shape covered = array.shape().subspan(axis, mask.layout().ndim);
  if (std::ranges::equal(covered, mask.shape())) return;
  fail(KERNA_ERROR_INDEX, "a mask of the shape {} does not fit axes of the extents {}.",
       describe(mask.shape()), describe(covered));
}

Array picked_places(const Array& array, const Array& mask, uint32_t axis, int64_t count,
                    Stream& stream) {
  const Marks marks(mask, 0, stream);
  const bool is_recorded = stream.is_replayed();
  if (const int64_t total = is_recorded ? count : marks.wait_for_total(); total != count) {
    fail(KERNA_ERROR_VALUE, "the mask picks {} elements, but there are {} values.", total, count);
  }
  return places_of(marks, array, axis, axis + mask.layout().ndim, count, is_recorded, count,
                   stream);
}

Array select(const Array* source, const Array& mask, const Array* count,
             const kerna_index_options& given, Stream& stream) {
  const uint32_t ndim = mask.layout().ndim;
  const RowMajor restated(source ? *source : mask, ndim, given);
  const kerna_index_options& options = restated.options;
  const Array array = restated(source ? *source : mask);
  const Array flags = restated(mask);
  check_mask(array, flags, options.axis);
  if (count) {
    check_count(*count, mask);
  } else {
    stream.refuse_if_recording("wait for the number of elements that a mask picks");
  }

  const bool moves_units = source && picks_units(array, flags);
  const Marks marks(flags, moves_units ? array.element().bytes : 0, stream);
  const int64_t room = count ? static_cast<int64_t>(mask.layout().count()) : marks.wait_for_total();
  const auto blank = [&](const Element& element, Shape shape) {
    Array result = new_array(array, element, shape, stream);
    if (count) fill_zeros(result, stream);
    return result;
  };
  const Element int64 = Element::of(KERNA_INT64, 0);

  const Array result = [&] {
    if (moves_units) {
      std::vector<int64_t> shape(array.layout().ndim - ndim + 1, 1);
      shape[options.axis] = room;
      Array picked = blank(array.element(), shape);
      marks.pick(picked.view(reshape(picked.layout(), {&room, 1}, KERNA_ROW_MAJOR)),
                 from_axis(strides_of(array), options.axis), 0, &array);
      return picked;
    }
    if (source) {
      const uint32_t end = options.axis + ndim;
      const Array found = places_of(marks, array, options.axis, end, room, count, -1, stream);
      return gathered(array, {array, options.axis, end, found}, stream);
    }
    if (!options.gives_coordinates) {
      Array picked = blank(int64, {&room, 1});
      marks.pick(picked, Layout::dense(flags.element(), flags.shape(), KERNA_ROW_MAJOR).strides,
                 options.base, nullptr);
      return picked;
    }
    Array picked = blank(int64, std::array<int64_t, 2>{room, ndim});
    for (uint32_t axis = 0; axis < ndim; ++axis) {
      Strides strides{};
      strides[restated.is_reversed ? ndim - 1 - axis : axis] = 1;
      marks.pick(picked.view(kerna::select(picked.layout(), 1, axis)), strides, options.base,
                 nullptr);
    }
    return picked;
  }();
  if (count) {
    copy(count->view(reshape(count->layout(), {}, KERNA_ROW_MAJOR)), marks.total(), stream);
  }
  return restated(result);
}

}  // namespace kerna::ops::algorithms
