// Random numbers. kernels/algorithms/random.h has the generator.
#include <bit>
#include <cmath>

#include "core/copy/copy.hpp"
#include "core/memory/number.hpp"
#include "ops/algorithms/algorithms.hpp"
#include "ops/algorithms/kernels.hpp"

namespace kerna::ops::algorithms {
namespace {

constexpr KernelName draw_kernel{"draw", {"random", "reals"}};
constexpr KernelName replay_kernel{"count_replay", draw_kernel.files};

using Parameters = std::array<uint64_t, 2>;

uint64_t bits_as(const kerna_arg& number, kerna_dtype dtype) {
  uint64_t bits[2] = {};
  try {
    check_value(number);
    if (!is_number(number)) fail(KERNA_ERROR_TYPE, "takes numbers, but got {}.", describe(number));
    convert(number, dtype, true, bits);
  } catch (const Error& error) {
    throw error.prefixed("the distribution ");
  }
  return bits[0];
}

// The first, and how far the last is from it.
Parameters integer_parameters(const Array& array, const kerna_arg& a, const kerna_arg& b) {
  const kerna_dtype dtype = array.element().dtype;
  if (dtype != KERNA_BOOL && !is_integer(dtype)) {
    fail(KERNA_ERROR_TYPE, "random integers cannot fill {}.", array.describe());
  }
  const bool is_signed = traits(dtype).family == Family::signed_integer;
  const auto widened = [&](const kerna_arg& number) {
    bits_as(number, dtype);  // It must fit.
    return bits_as(number, is_signed ? KERNA_INT64 : KERNA_UINT64);
  };
  const uint64_t first = widened(a);
  const uint64_t last = widened(b);
  if (is_signed ? static_cast<int64_t>(first) > static_cast<int64_t>(last) : first > last) {
    fail(KERNA_ERROR_VALUE, "there are no integers from {} to {}.", describe(a), describe(b));
  }
  return {first, last - first};
}

Parameters real_parameters(const Array& array, bool is_normal, const kerna_arg& a,
                           const kerna_arg& b) {
  const kerna_dtype part = part_type(array.element().dtype);
  if (traits(part).family != Family::real) {
    fail(KERNA_ERROR_TYPE, "random real numbers cannot fill {}.", array.describe());
  }
  require_arithmetic(array, "random numbers");
  const auto first = std::bit_cast<double>(bits_as(a, KERNA_FLOAT64));
  const auto second = std::bit_cast<double>(bits_as(b, KERNA_FLOAT64));
  const double width = part == KERNA_FLOAT64
                           ? second - first
                           : static_cast<float>(second) - static_cast<float>(first);
  if (is_normal && !(std::isfinite(first) && std::isfinite(second) && second >= 0)) {
    fail(KERNA_ERROR_VALUE, "no normal distribution has the mean {} and the deviation {}.", first,
         second);
  }
  if (!is_normal && !(std::isfinite(width) && first <= second)) {
    fail(KERNA_ERROR_VALUE, "cannot draw {} from {} up to {}: the range is reversed or too wide.",
         traits(part).name, first, second);
  }
  return {bits_as(a, part), bits_as(b, part)};
}

// A count that starts at 0 now, and not at each replay. So another stream clears it.
Array replay_count(const Array& beside) {
  const std::shared_ptr<Stream> stream = beside.context()->create_stream();
  Array count = scratch(beside, KERNA_UINT64, 1, *stream);
  fill_zeros(count, *stream);
  return count;
}

}  // namespace

void random(const Array& array, kerna_distribution distribution, const kerna_arg& a,
            const kerna_arg& b, uint64_t seed, uint64_t draw, Stream& stream) {
  if (distribution < KERNA_RANDOM_UNIFORM || distribution > KERNA_RANDOM_INTEGERS) {
    fail(KERNA_ERROR_VALUE, "{} is no distribution; see kerna_distribution_value.", distribution);
  }
  const bool are_integers = distribution == KERNA_RANDOM_INTEGERS;
  const Parameters parameters =
      are_integers ? integer_parameters(array, a, b)
                   : real_parameters(array, distribution == KERNA_RANDOM_NORMAL, a, b);
  array.require_writable();
  if (array.is_empty()) return;

  const uint64_t bytes = array.element().alignment();
  const uint64_t count = array.layout().bytes() / bytes;
  const uint64_t group = are_integers ? 1 : bytes == 8 ? 2 : 4;
  const Destination result(array, array.is_row_major() && array.position() % (group * bytes) == 0,
                           stream);
  const auto kernel = [&](const KernelName& name) -> const Kernel& {
    const kerna_dtype dtype = are_integers ? unit_type(bytes) : part_type(array.element().dtype);
    return name.compiled(array.device(), dtype, distribution);
  };

  const uint64_t threads = block_threads(array.device());
  // A GPU gets one wave of blocks, so that each thread works out the keys of the rounds only once.
  const uint64_t wave = 4 * Target(array.device()).compute_units * threads;
  const uint64_t block_groups = threads == 1 ? 1 << 12 : threads * ceil_div(count, group * wave);
  const bool is_recorded = stream.is_replayed();
  const Array replays = is_recorded ? replay_count(array) : scratch(array, KERNA_UINT64, 0, stream);
  kernel(draw_kernel)(stream, {ceil_div(count, group * block_groups), threads}, Out{result.get()},
                      In{replays}, count, block_groups, seed, draw, parameters[0], parameters[1],
                      int32_t{is_recorded});
  if (is_recorded) kernel(replay_kernel)(stream, {1, threads}, Out{replays});
  result.finish();
}

}  // namespace kerna::ops::algorithms
