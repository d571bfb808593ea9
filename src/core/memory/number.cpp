#include "core/memory/number.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

__extension__ using Wide = __int128;

// A 16-bit floating-point format.
struct SmallFloat {
  double widen(uint64_t bits) const {
    const uint64_t magnitude = bits & 0x7fff;
    const auto exponent = static_cast<int>(magnitude >> fraction_bits);
    const uint64_t unit = uint64_t{1} << fraction_bits;
    const auto digits = static_cast<double>(magnitude % unit + (exponent == 0 ? 0 : unit));
    double value = std::ldexp(digits, std::max(exponent, 1) - bias() - fraction_bits);
    if (magnitude >= infinity()) value = magnitude == infinity() ? INFINITY : NAN;
    return bits & 0x8000 ? -value : value;
  }

  // Rounds to nearest, ties to even. Nothing if a finite value overflows.
  std::optional<uint64_t> narrow(double value) const {
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return 0x7fff;
    if (std::isinf(value)) return sign | infinity();
    const int exponent = std::max(std::ilogb(value), 1 - bias());
    const auto digits = static_cast<uint64_t>(
        std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent)));
    // The digits' leading 1 carries into the exponent field, which is why that is one short.
    const uint64_t magnitude =
        (static_cast<uint64_t>(exponent + bias() - 1) << fraction_bits) + digits;
    if (magnitude >= infinity()) return std::nullopt;
    return sign | magnitude;
  }

  int bias() const { return (1 << (14 - fraction_bits)) - 1; }
  uint64_t infinity() const { return uint64_t{0x7fff} >> fraction_bits << fraction_bits; }

  int fraction_bits;
};

SmallFloat small_float(kerna_dtype dtype) { return {dtype == KERNA_FLOAT16 ? 10 : 7}; }

double read_real(kerna_dtype dtype, const std::byte* source) {
  uint64_t bits = 0;
  std::memcpy(&bits, source, traits(dtype).bytes);
  if (dtype == KERNA_FLOAT64) return std::bit_cast<double>(bits);
  if (dtype == KERNA_FLOAT32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return small_float(dtype).widen(bits);
}

struct Number {
  explicit Number(const kerna_arg& arg) {
    if (arg.kind == KERNA_ARG_INT) {
      integer = static_cast<int64_t>(arg.bits);
    } else if (arg.kind == KERNA_ARG_UINT) {
      integer = arg.bits;
    } else if (arg.kind == KERNA_ARG_FLOAT) {
      real = std::bit_cast<double>(arg.bits);
    } else {
      read(arg.dtype, static_cast<const std::byte*>(arg.pointer));
    }
  }

  void read(kerna_dtype dtype, const std::byte* source) {
    const auto [name, bytes, family] = traits(dtype);
    if (family == Family::real || family == Family::complex) {
      real = read_real(part_type(dtype), source);
      if (family == Family::complex) imaginary = read_real(part_type(dtype), source + bytes / 2);
      return;
    }
    uint64_t bits = 0;
    std::memcpy(&bits, source, bytes);
    const bool is_negative = family == Family::signed_integer && bits >> (8 * bytes - 1) != 0;
    integer = Wide{bits} - (is_negative ? Wide{1} << 8 * bytes : 0);
  }

  std::string spelling() const {
    if (imaginary) return text("({}{:+}i)", real, *imaginary);
    if (!integer) return text("{}", real);
    return *integer < 0 ? text("{}", static_cast<int64_t>(*integer))
                        : text("{}", static_cast<uint64_t>(*integer));
  }

  std::optional<Wide> integer;
  double real = 0;
  std::optional<double> imaginary;
};

std::optional<uint64_t> as_integer(const Number& number, kerna_dtype dtype, bool is_sign_known) {
  // Past 2^53 a double may be a neighbour of the integer that was meant.
  if (!number.integer &&
      !(std::abs(number.real) <= 0x1p53 && std::trunc(number.real) == number.real)) {
    return std::nullopt;
  }
  const Wide value = number.integer ? *number.integer : static_cast<int64_t>(number.real);
  const Family family = traits(dtype).family;
  const Wide half = family == Family::boolean ? 1 : Wide{1} << (8 * traits(dtype).bytes - 1);
  const bool is_signed = family == Family::signed_integer;
  const Wide least = is_signed || !is_sign_known ? -half : 0;
  const Wide end = is_signed && is_sign_known ? half : 2 * half;
  if (value < least || value >= end) return std::nullopt;
  return static_cast<uint64_t>(value);
}

std::optional<uint64_t> as_real(double value, kerna_dtype dtype) {
  if (dtype == KERNA_FLOAT64) return std::bit_cast<uint64_t>(value);
  if (dtype != KERNA_FLOAT32) return small_float(dtype).narrow(value);
  const auto narrowed = static_cast<float>(value);
  if (std::isinf(narrowed) && !std::isinf(value)) return std::nullopt;
  return std::bit_cast<uint32_t>(narrowed);
}

}  // namespace

void check_value(const kerna_arg& arg) {
  if (arg.kind != KERNA_ARG_VALUE) return;
  const DtypeTraits& type = traits(arg.dtype);
  if (!arg.pointer) fail(KERNA_ERROR_VALUE, "got a value whose pointer is null.");
  if (is_record(arg.dtype) ? arg.bits == 0 : type.bytes == 0 || arg.bits != type.bytes) {
    fail(KERNA_ERROR_VALUE, "got a value of type {} and {}, which no such value has.", type.name,
         counted(arg.bits, "byte"));
  }
}

std::string describe(const kerna_arg& arg) {
  if (is_bare_number(arg)) return text("the number {}", Number(arg).spelling());
  if (is_number(arg))
    return text("the {} number {}", traits(arg.dtype).name, Number(arg).spelling());
  switch (arg.kind) {
    case KERNA_ARG_NULL: return "a null pointer";
    case KERNA_ARG_ARRAY:
    case KERNA_ARG_UNCHECKED: return "an array";
    case KERNA_ARG_VALUE: return text("a struct of {}", counted(arg.bits, "byte"));
    case KERNA_ARG_LOCAL: return "a size of local memory";
    case KERNA_ARG_TEXTURE: return "a texture";
    case KERNA_ARG_TENSOR_MAP: return "a tensor map";
    case KERNA_ARG_ADDRESS: return "an address";
    default: return text("an argument of unknown kind {}", arg.kind);
  }
}

void convert(const kerna_arg& arg, kerna_dtype dtype, bool is_sign_known, uint64_t (&out)[2]) {
  const auto [name, bytes, family] = traits(dtype);
  if (arg.kind == KERNA_ARG_VALUE && arg.dtype == dtype) {
    std::memcpy(out, arg.pointer, bytes);
    return;
  }
  const Number number(arg);
  if (number.imaginary && family != Family::complex) {
    fail(KERNA_ERROR_TYPE, "takes {}, but got {}.", name, describe(arg));
  }

  std::optional<uint64_t> first;
  std::optional<uint64_t> second = 0;
  if (family == Family::real || family == Family::complex) {
    first = as_real(number.integer ? static_cast<double>(*number.integer) : number.real,
                    part_type(dtype));
    if (number.imaginary) second = as_real(*number.imaginary, part_type(dtype));
  } else {
    first = as_integer(number, dtype, is_sign_known);
  }
  if (!first || !second) {
    const bool is_fraction = family != Family::real && family != Family::complex &&
                             std::trunc(number.real) != number.real;
    fail(KERNA_ERROR_VALUE, "takes {}, but {} does not fit: it is {}.",
         is_sign_known ? name : text("a {}-bit integer", 8 * bytes), number.spelling(),
         is_fraction ? "not a whole number" : "out of range");
  }
  out[0] = dtype == KERNA_COMPLEX64 ? *first | *second << 32 : *first;
  out[1] = *second;
}

}  // namespace kerna
