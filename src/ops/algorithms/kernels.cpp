#include "ops/algorithms/kernels.hpp"

#include <algorithm>
#include <bit>
#include <tuple>

#include "ops/device_cache.hpp"
#include "ops/fast_copy.hpp"
#include "support/dtype.hpp"

namespace kerna::ops::algorithms {
namespace {

constexpr uint64_t gpu_threads = 256;

// By kerna_dtype. KERNA_RECORD stands for 16 bytes.
constexpr std::array<std::string_view, KERNA_RECORD + 1> part_names{
    "",      "uchar",  "signed char", "short", "int",    "long",  "uchar",  "ushort", "uint",
    "ulong", "ushort", "ushort",      "float", "double", "float", "double", "ulong2"};

// Numbered from 1, as the macros in source_of() say.
const std::vector<Failure>& failures() {
  static const auto& all = *new std::vector<Failure>{
      {"index {0} is out of range for an axis of {1} elements.", -KERNA_ERROR_INDEX},
      {"an index of 2^63 or more is out of range for an axis of {1} elements.", -KERNA_ERROR_INDEX},
      {"the mask picks {0} elements, but there are {1} values.", -KERNA_ERROR_VALUE}};
  return all;
}

Source source_of(const Device& device, const KernelName& kernel, kerna_dtype dtype,
                 int64_t variant) {
  const std::string_view own = kernel.files[0];
  const kerna_dtype part = part_type(dtype);
  const uint64_t bytes = dtype == KERNA_RECORD ? 16 : traits(part).bytes;
  const bool is_float = traits(part).family == Family::real;
  const uint64_t threads = block_threads(device);

  Source source(device, std::string(own));
  if (threads == 1) source.promise_single_threads();
  if (is_float && bytes == 2 && std::ranges::count(kernel.files, "reals") != 0) {
    source.include("operation/scalar.h").include("operation/halves.h");
  }
  source.define("THREADS", static_cast<int64_t>(threads))
      .define("PART", part_names[static_cast<size_t>(dtype)])
      .define("BITS", part_names[static_cast<size_t>(unit_type(bytes))])
      .define("BYTES", static_cast<int64_t>(bytes))
      .define("IS_FLOAT", is_float)
      .define("IS_COMPLEX", part != dtype)
      .define("IS_BFLOAT", dtype == KERNA_BFLOAT16)
      .define("VARIANT", variant)
      .define("MAX_AXES", max_axes)
      .define("MASK_TILE", mask_tile)
      .define("TALLY_BINS", tally_bins)
      .define("SHORT_ROW_BYTES", short_row_bytes)
      .define("WIDE_SUMS", wide_sums)
      .add("enum { BAD_INDEX = 1, HUGE_INDEX, WRONG_COUNT };")
      .include("report.h")
      .include("algorithms/common.h");
  for (const std::string_view file : std::span(kernel.files).subspan(1)) {
    if (!file.empty()) source.include(text("algorithms/{}.h", file));
  }
  return source.include(text("algorithms/{}.h", own));
}

}  // namespace

const Kernel& KernelName::compiled(Device& device, kerna_dtype dtype, int64_t variant) const {
  using Key = std::tuple<std::string_view, kerna_dtype, int64_t>;
  static auto& programs = *new DeviceCache<std::unique_ptr<Program>, Key>;
  static auto& kernels = *new DeviceCache<Kernel, Key>;
  return kernels.get(device, {name, dtype, variant}, [&] {
    const Program& program = *programs.get(device, {files[0], dtype, variant}, [&] {
      return std::make_unique<Program>(device, source_of(device, *this, dtype, variant));
    });
    return can_fail ? program.kernel(name, failures()) : program.kernel(name);
  });
}

uint64_t block_threads(const Device& device) {
  const Target target(device);
  const bool fits = target.max_block_threads >= gpu_threads && target.shared_bytes >= 32 << 10;
  return target.is_gpu && fits ? gpu_threads : 1;
}

kerna_dtype unit_type(uint64_t bytes) {
  return bytes == 16 ? KERNA_RECORD : KERNA_UINT8 + std::countr_zero(bytes);
}

Walk::Walk(Shape shape, const Strides& a, const Strides& b, const Strides& c) {
  for (size_t at = shape.size(); at-- > 0;) add_slower({shape[at], {a[at], b[at], c[at]}});
  if (rank == 0) axes[static_cast<size_t>(rank++)] = {1, {}};
}

void Walk::add_slower(const Axis& axis) {
  if (axis.extent == 1) return;
  count *= axis.extent;
  Axis* last = rank == 0 ? nullptr : &axes[static_cast<size_t>(rank - 1)];
  const auto carries_on = [&](int64_t slow, int64_t fast) { return slow == fast * last->extent; };
  if (last && std::ranges::equal(axis.strides, last->strides, carries_on)) {
    last->extent *= axis.extent;
  } else {
    axes[static_cast<size_t>(rank++)] = axis;
  }
}

kerna_dtype Walk::in_units(uint64_t element_bytes, uint64_t bits) {
  const Walk whole = *this;
  std::span<const Axis> others(whole.axes.data(), static_cast<size_t>(whole.rank));
  auto run = static_cast<int64_t>(element_bytes);
  if (others[0].strides == std::array<int64_t, 3>{run, run, 0}) {
    run *= others[0].extent;
    others = others.subspan(1);
  }
  bits |= static_cast<uint64_t>(run) | 16;
  for (const Axis& axis : others) bits |= static_cast<uint64_t>(axis.strides[0] | axis.strides[1]);
  const int64_t unit = int64_t{1} << std::countr_zero(bits);

  count = 1;
  rank = 0;
  add_slower({run / unit, {unit, unit, 0}});
  for (const Axis& axis : others) add_slower(axis);
  if (rank == 0) axes[static_cast<size_t>(rank++)] = {1, {}};
  return unit_type(static_cast<uint64_t>(unit));
}

Grid Walk::spread(const Device& device) {
  const uint64_t threads = block_threads(device);
  const auto total = static_cast<uint64_t>(count);
  // A GPU's thread takes several elements only once there are enough to fill the device.
  const uint64_t each = threads == 1 ? 1 << 15 : threads * (total < 1 << 20 ? 1 : 4);
  block_count = static_cast<int64_t>(each);
  return {ceil_div(total, each), threads};
}

Array new_array(const Array& beside, const Element& element, Shape shape, Stream& stream) {
  return beside.scratch(Layout::dense(element, shape, KERNA_ROW_MAJOR), stream);
}

Array reversed_axes(const Array& array) { return array.view(transpose(array.layout(), nullptr)); }

bool overlap(const Array& a, const Array& b) {
  return !a.is_empty() && !b.is_empty() && a.may_overlap(b);
}

uint64_t offset_bits(const Array& array) {
  return array.is_empty() ? 0 : array.position() | array.layout().stride_bits();
}

bool is_aligned(const Array& array) {
  return offset_bits(array) % array.element().alignment() == 0;
}

Array dense_copy(const Array& array, Stream& stream) {
  Array result = new_array(array, array.element(), array.shape(), stream);
  fast_copy(result, array, stream);
  return result;
}

Array readable(const Array& array, Stream& stream, const Array* written) {
  const bool suits = is_aligned(array) && !(written && overlap(array, *written));
  return suits ? array : dense_copy(array, stream);
}

Destination::Destination(const Array& array, bool suits, Stream& stream)
    : array_(array), stream_(stream) {
  if (!suits) stand_in_.emplace(new_array(array, array.element(), array.shape(), stream));
}

void Destination::finish() const {
  if (stand_in_) fast_copy(array_, *stand_in_, stream_);
}

void require_type(const Array& array, kerna_dtype dtype, const char* what) {
  if (array.element().dtype == dtype) return;
  fail(KERNA_ERROR_TYPE, "{} must hold {}, but is {}.", what, traits(dtype).name, array.describe());
}

void require_shape(const Array& array, Shape shape, const char* what) {
  if (std::ranges::equal(array.shape(), shape)) return;
  fail(KERNA_ERROR_VALUE, "{} must have the shape {}, but is {}.", what, describe(shape),
       array.describe());
}

void require_arithmetic(const Array& array, const char* what) {
  const kerna_device_info& info = array.device().info();
  if (array.element().dtype == KERNA_RECORD) {
    fail(KERNA_ERROR_TYPE, "{} takes numbers, but got {}.", what, array.describe());
  }
  if (part_type(array.element().dtype) == KERNA_FLOAT64 && !info.has_float64) {
    fail(KERNA_ERROR_UNSUPPORTED, "{}: {} has no float64.", what, info.id);
  }
}

void require_base(uint32_t base) {
  if (base > 1) fail(KERNA_ERROR_VALUE, "the first index is 0 or 1, not {}.", base);
}

}  // namespace kerna::ops::algorithms
