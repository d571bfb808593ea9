#include "ops/fast_copy.hpp"

#include <bit>

#include "core/copy/copy.hpp"
#include "core/copy/strided_copy.hpp"
#include "ops/device_cache.hpp"
#include "ops/operation/operation.hpp"
#include "support/error.hpp"

namespace kerna::ops {
namespace {

constexpr uint64_t fewest_mapped_bytes = 1 << 20;

kerna_operand bits(const char* name, uint64_t unit, kerna_role role = KERNA_ROLE_IN) {
  constexpr std::array types{"uchar", "ushort", "uint", "ulong", "uint4"};
  return {.name = name,
          .dtype = KERNA_RECORD,
          .role = role,
          .type = types.at(static_cast<size_t>(std::countr_zero(unit))),
          .bytes = static_cast<uint32_t>(unit)};
}

// Moves units of one size, as bits.
struct Mover {
  Mover(Device& device, uint64_t unit)
      : operation(device.default_context(),
                  std::array{bits("to", unit, KERNA_ROLE_OUT), bits("from", unit)}, "to = from;",
                  {.name = "copy"}) {}

  const Operation operation;
  std::atomic<bool> lacks_compiler = false;
};

// With one more axis, over the units of an element.
Array in_units(const Array& array, uint64_t unit) {
  Layout layout = array.layout();
  if (layout.ndim == KERNA_MAX_DIMS) {
    fail(KERNA_ERROR_UNSUPPORTED, "pointers that overlap can have at most {} axes.",
         KERNA_MAX_DIMS - 1);
  }
  layout.extents.at(layout.ndim) = static_cast<int64_t>(layout.element.bytes / unit);
  layout.strides.at(layout.ndim++) = static_cast<int64_t>(unit);
  layout.element = Element::of(KERNA_RECORD, unit);
  return array.view({layout});
}

}  // namespace

void fast_copy(const Array& to, const Array& from, Stream& stream) {
  if (to.layout().bytes() < fewest_mapped_bytes || to.layout().ndim == KERNA_MAX_DIMS) {
    return copy(to, from, stream);
  }
  require_device(from.device(), to.device(), "the source");
  check_copy(to, from);
  if (StridedCopy(to.layout(), from.layout()).is_one_run()) return copy(to, from, stream);

  const uint64_t steps = 16 | to.element().bytes | to.position() | from.position() |
                         to.layout().stride_bits() | from.layout().stride_bits();
  const uint64_t unit = steps & -steps;
  static auto& movers = *new DeviceCache<std::unique_ptr<Mover>>;
  Mover& mover =
      *movers.get(to.device(), unit, [&] { return std::make_unique<Mover>(to.device(), unit); });
  if (!mover.lacks_compiler) {
    const Array to_units = in_units(to, unit);
    const Array from_units = in_units(from, unit);
    const std::array<Operation::Argument, 2> arguments{to_units, from_units};
    try {
      return mover.operation.run(&stream, {}, arguments);
    } catch (const Error& error) {
      if (error.status() != KERNA_ERROR_UNAVAILABLE) throw;
      mover.lacks_compiler = true;
    }
  }
  copy(to, from, stream);
}

void copy_changes(const Array& to, const Array& now, const Array& before, Stream& stream) {
  const uint64_t steps = 8 | to.element().bytes | to.position() | to.layout().stride_bits();
  const uint64_t unit = steps & -steps;
  static auto& operations = *new DeviceCache<std::unique_ptr<Operation>>;
  const Operation& operation = *operations.get(to.device(), unit, [&] {
    return std::make_unique<Operation>(
        to.device().default_context(),
        std::array{bits("to", unit, KERNA_ROLE_IN_OUT), bits("now", unit), bits("before", unit)},
        "if (now != before) to = now;", kerna_operation_options{.name = "copy_changes"});
  });
  const std::array units{in_units(to, unit), in_units(now, unit), in_units(before, unit)};
  const std::array<Operation::Argument, 3> arguments{units[0], units[1], units[2]};
  operation.run(&stream, {}, arguments);
}

}  // namespace kerna::ops
