// Sorting, searching in what is sorted, and histograms. kernels/algorithms/keys.h has the order.
#include <algorithm>
#include <bit>
#include <numeric>

#include "core/copy/copy.hpp"
#include "ops/algorithms/algorithms.hpp"
#include "ops/algorithms/selection.hpp"
#include "support/dtype.hpp"

namespace kerna::ops::algorithms {
namespace {

constexpr KernelName search_kernel{"search", {"search", "walk", "keys"}};
constexpr KernelName short_kernel{"sort_short", {"sort_short", "keys"}};
constexpr KernelName count_kernel{"count_digits", {"sort_radix", "keys", "block_sum"}};
constexpr KernelName sum_kernel{"sum_digits", count_kernel.files};
constexpr KernelName move_kernel{"move_by_digit", count_kernel.files};
constexpr int64_t has_order = 2;

struct Ordering {
  uint64_t flip;
  uint64_t infinity;
  uint64_t nan;
  uint64_t zero_gap;
};

struct Pass {
  Ordering ordering;
  uint64_t length;
  uint64_t span_length;
  int64_t base;
  uint32_t spans;
  uint32_t number;
  uint32_t is_last;
  uint32_t stores_keys;
};

Ordering ordering_of(const Array& keys, const kerna_sort_options& options) {
  require_base(options.base);
  const kerna_dtype part = part_type(keys.element().dtype);
  if (part == KERNA_RECORD) {
    fail(KERNA_ERROR_TYPE, "only numbers have an order, but got {}.", keys.describe());
  }
  const uint64_t ones = ~uint64_t{0} >> (64 - 8 * traits(part).bytes);
  const uint64_t sign = traits(part).family == Family::signed_integer ? ones / 2 + 1 : 0;
  const int fraction_bits = part == KERNA_FLOAT64   ? 52
                            : part == KERNA_FLOAT32 ? 23
                            : part == KERNA_FLOAT16 ? 10
                                                    : 7;
  return {sign ^ (options.is_descending ? ones : 0), ones / 2 >> fraction_bits << fraction_bits,
          options.has_nan_first ? 0 : ones, options.has_signed_zeros != 0};
}

// Types that differ only in their Ordering share their kernels.
kerna_dtype key_type(const Array& keys) {
  const kerna_dtype dtype = keys.element().dtype;
  if (dtype == KERNA_BOOL || is_integer(dtype)) return unit_type(keys.element().bytes);
  return dtype == KERNA_BFLOAT16 ? KERNA_FLOAT16 : dtype;
}

// Of the longest row that one launch sorts.
uint64_t short_length(const Array& keys) {
  if (block_threads(keys.device()) == 1) return 1 << 16;  // One core's cache holds it.
  return short_row_bytes / std::max<uint64_t>(keys.element().bytes, 8);
}

// Sorts along the last axis. The arrays are row-major and aligned, and the results apart. `sorted`
// may overlap the keys if the rows are not short, and there is an even number of passes.
struct Sort {
  void run() const { length() <= short_length(keys) ? run_short() : run_radix(); }

  uint64_t length() const { return static_cast<uint64_t>(keys.shape().back()); }
  uint64_t rows() const { return keys.layout().count() / length(); }
  uint64_t threads() const { return block_threads(keys.device()); }
  void run_short() const;
  void run_radix() const;

  const Array& keys;
  const Array* sorted;
  const Array* order;
  Ordering ordering;
  uint32_t passes;
  int64_t base;
  Stream& stream;
};

void add_result(Arguments& arguments, const Array* array) {
  array ? arguments.add(Out{*array}) : arguments.add(NoArray{});
}

void Sort::run_short() const {
  // Each block of a CPU has two spare rows, so the blocks are few.
  const uint64_t share =
      std::min<uint64_t>(ceil_div(rows(), 4 * Target(keys.device()).compute_units), 1 << 30);
  const uint64_t block_rows = threads() == 1 ? std::max(share, 4096 / length())
                                             : short_length(keys) / std::bit_ceil(length());
  const Grid grid{ceil_div(rows(), block_rows), threads()};
  Arguments arguments;
  arguments.add(In{keys});
  add_result(arguments, sorted);
  add_result(arguments, order);
  arguments.add(ordering);
  arguments.add(rows());
  arguments.add(static_cast<uint32_t>(length()));
  arguments.add(static_cast<uint32_t>(block_rows));
  arguments.add(base);
  arguments.add(int32_t{sorted != nullptr});
  arguments.add(int32_t{order != nullptr});
  const Kernel& kernel = short_kernel.compiled(keys.device(), key_type(keys));
  if (threads() != 1) return kernel.launch(stream, grid, arguments);
  const uint64_t room = 2 * length() * grid.blocks;
  const Array items = scratch(keys, keys.element().dtype, room, stream);
  const Array columns = scratch(keys, KERNA_UINT32, room, stream);
  arguments.add(Out{items});
  arguments.add(Out{columns});
  arguments.add(passes);
  kernel.launch(stream, grid, arguments);
}

void Sort::run_radix() const {
  Device& device = keys.device();
  const bool is_wide = length() > UINT32_MAX;
  const kerna_dtype sum_type = is_wide ? KERNA_UINT64 : KERNA_UINT32;
  const auto kernel = [&](const KernelName& name) -> const Kernel& {
    return name.compiled(device, key_type(keys),
                         (is_wide ? wide_sums : 0) | (order ? has_order : 0));
  };

  // A GPU runs four of these blocks on each unit. Every size of tile divides the granule.
  const uint64_t granule = threads() == 1 ? 1 << 15 : 4096;
  const uint64_t at_once = Target(device).compute_units * (threads() == 1 ? 1 : 4);
  const uint64_t share = ceil_div(length(), std::max<uint64_t>(at_once / rows(), 1));
  const uint64_t span_length = std::min<uint64_t>(ceil_div(share, granule) * granule, 1U << 31);
  const auto spans = static_cast<uint32_t>(ceil_div(length(), span_length));
  const Grid grid{rows() * spans, threads()};
  const Array counts = scratch(keys, sum_type, grid.blocks * 256, stream);

  // The passes take turns at two arrays, so that the last one writes the first of them.
  const auto spare = [&](kerna_dtype dtype, bool is_needed) {
    return scratch(keys, dtype, is_needed ? keys.layout().count() : 0, stream);
  };
  const kerna_dtype dtype = keys.element().dtype;
  const std::array items{sorted ? *sorted : spare(dtype, passes > 2), spare(dtype, passes > 1)};
  const std::array positions{spare(sum_type, order && passes > 2),
                             spare(sum_type, order && passes > 1)};

  for (uint32_t number = 0; number < passes; ++number) {
    const bool is_last = number + 1 == passes;
    const size_t to = (passes - 1 - number) % 2;
    const Array& source = number == 0 ? keys : items[1 - to];
    const Pass pass{ordering, length(), span_length, base,
                    spans,    number,   is_last,     sorted || !is_last};
    kernel(count_kernel)(stream, grid, In{source}, Out{counts}, pass);
    if (spans > 1) {
      kernel(sum_kernel)(stream, {rows() * (threads() == 1 ? 1 : 32), threads()}, Out{counts},
                         spans);
    }
    kernel(move_kernel)(stream, grid, In{source}, In{positions[1 - to]}, Out{items[to]},
                        Out{order && is_last ? *order : positions[to]}, Out{counts}, pass);
  }
}

Array with_axis_last(const Array& array, uint32_t axis) {
  std::array<uint32_t, KERNA_MAX_DIMS> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin() + axis, axes.begin() + axis + 1, axes.begin() + array.layout().ndim);
  return array.view(transpose(array.layout(), axes.data()));
}

void check_result(const Array& result, const Array& like, kerna_dtype dtype, const char* what) {
  require_device(result.device(), like.device(), what);
  require_type(result, dtype, what);
  require_shape(result, like.shape(), what);
  result.require_writable();
}

void run_search(const Array& table, const Array& values, const Array& places,
                const kerna_sort_options& options, bool gives_bins, Stream& stream) {
  require_device(table.device(), values.device(), "the table");
  const Ordering ordering = ordering_of(table, options);
  require_type(values, table.element().dtype, "the array of values to look for");
  if (table.layout().ndim != 1) {
    fail(KERNA_ERROR_VALUE, "a search looks in a vector, not in {}.", table.describe());
  }
  check_result(places, values, KERNA_INT64, "the array for the places");
  if (places.is_empty()) return;

  const Destination result(places, is_aligned(places), stream);
  const Array sorted = readable(table, stream, &result.get());
  const Array sought = readable(values, stream, &result.get());
  Walk walk(places.shape(), strides_of(result.get()), strides_of(sought));
  const Grid grid = walk.spread(places.device());
  search_kernel.compiled(places.device(), key_type(table))(
      stream, grid, Out{result.get()}, In{sought}, In{sorted}, walk, ordering, sorted.shape()[0],
      strides_of(sorted)[0], gives_bins ? int64_t{-1} : options.base,
      int32_t{gives_bins || options.is_after_equals}, int32_t{gives_bins});
  result.finish();
}

}  // namespace

void sort(const Array& keys, const Array* sorted, const Array* order,
          const kerna_sort_options& options, Stream& stream) {
  const Ordering ordering = ordering_of(keys, options);
  const Element& element = keys.element();
  if (options.axis >= keys.layout().ndim) {
    fail(KERNA_ERROR_INDEX, "cannot sort along axis {} of {}.", options.axis, keys.describe());
  }
  if (!sorted && !order) fail(KERNA_ERROR_VALUE, "a sort needs an array for one of its results.");
  if (sorted) check_result(*sorted, keys, element.dtype, "the array for the sorted elements");
  if (order) check_result(*order, keys, KERNA_INT64, "the array for the order");
  if (keys.is_empty()) return;

  // Rows are sorted in any order, so a column-major array has dense rows along its first axis.
  const bool is_reversed = keys.layout().order() == KERNA_COLUMN_MAJOR;
  const auto rows_of = [&](const Array& array) {
    return is_reversed ? with_axis_last(reversed_axes(array), keys.layout().ndim - 1 - options.axis)
                       : with_axis_last(array, options.axis);
  };
  const auto suits = [](const Array& rows) { return rows.is_row_major() && is_aligned(rows); };
  std::optional<Destination> items;
  std::optional<Destination> positions;
  if (sorted) items.emplace(rows_of(*sorted), suits(rows_of(*sorted)), stream);
  if (order) {
    const bool is_apart = !overlap(*order, keys) && !(sorted && overlap(*order, *sorted));
    positions.emplace(rows_of(*order), is_apart && suits(rows_of(*order)), stream);
  }

  const auto passes = static_cast<uint32_t>(element.bytes + (element.alignment() < element.bytes));
  const Array given = rows_of(keys);
  const bool is_short = static_cast<uint64_t>(given.shape().back()) <= short_length(keys);
  const bool is_spoiled = items && overlap(items->get(), keys) && (is_short || passes % 2 != 0);
  const Array rows = is_spoiled || !suits(given) ? dense_copy(given, stream) : given;
  Sort{rows,
       items ? &items->get() : nullptr,
       positions ? &positions->get() : nullptr,
       ordering,
       passes,
       options.base,
       stream}
      .run();
  if (items) items->finish();
  if (positions) positions->finish();
}

SortedPlaces sort_places(const Array& places, int64_t count, Stream& stream) {
  const auto length = static_cast<int64_t>(places.layout().count());
  const Array keys = places.view(reshape(places.layout(), {&length, 1}, KERNA_ROW_MAJOR));
  SortedPlaces result{keys.scratch(keys.layout(), stream), keys.scratch(keys.layout(), stream)};
  // With the bits of `count` itself, no place has all ones, as -1 has.
  const auto passes = static_cast<uint32_t>(ceil_div(std::bit_width<uint64_t>(count), 8));
  Sort{keys, &result.places, &result.order, {}, passes, 0, stream}.run();
  return result;
}

void search(const Array& table, const Array& values, const Array& places,
            const kerna_sort_options& options, Stream& stream) {
  run_search(table, values, places, options, false, stream);
}

void histogram(const Array& values, const Array* edges, const Array* weights, const Array& totals,
               Stream& stream) {
  require_device(values.device(), totals.device(), "the array of values");
  totals.require_writable();
  if (weights) {
    require_shape(*weights, values.shape(), "the array of weights");
    require_arithmetic(*weights, "a histogram");
  }
  require_type(totals, weights ? weights->element().dtype : KERNA_INT64, "the array of totals");
  if (totals.layout().ndim != 1) {
    fail(KERNA_ERROR_VALUE, "a histogram's totals are a vector, not {}.", totals.describe());
  }
  const Array bins =
      edges ? new_array(values, Element::of(KERNA_INT64, 0), values.shape(), stream) : values;
  if (edges) {
    const int64_t edge_count = totals.shape()[0] + 1;
    require_shape(*edges, {&edge_count, 1}, "the array of edges");
    run_search(*edges, values, bins, {}, true, stream);
  } else if (!is_integer(values.element().dtype)) {
    fail(KERNA_ERROR_TYPE, "a histogram with no edges takes integers, not {}.", values.describe());
  }

  // The caller's totals are left alone until nothing more can be refused.
  const Destination sums(totals, false, stream);
  fill_zeros(sums.get(), stream);
  const kerna_index_mode mode = edges ? KERNA_INDEX_SKIP : KERNA_INDEX_CHECK;
  if (weights) {
    scatter(sums.get(), {&bins, 1}, *weights, {.mode = mode, .combine = KERNA_COMBINE_ADD}, stream);
  } else {
    count_indices(sums.get(), bins, mode, stream);
  }
  sums.finish();
}

}  // namespace kerna::ops::algorithms
