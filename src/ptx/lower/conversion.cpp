// cvt, between any two types of number.
#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {
namespace {

uint64_t largest(Type type) { return UINT64_MAX >> (64 - type.bits + (type.is_signed() ? 1 : 0)); }

std::string smallest(Type type) {
  return type.is_signed() ? text("(-{}L - 1)", largest(type)) : "0L";
}

std::string to_whole_number(const Lowering& lowering, const std::string& value) {
  constexpr std::pair<std::string_view, const char*> roundings[] = {
      {".rni", "rint"}, {".rzi", "trunc"}, {".rmi", "floor"}, {".rpi", "ceil"}};
  for (const auto& [modifier, function] : roundings) {
    if (lowering.has(modifier)) return text("{}({})", function, value);
  }
  return value;
}

std::string integer_from_integer(const Lowering& lowering, Type to, Type from,
                                 const std::string& value) {
  if (!lowering.has(".sat")) return value;
  if (!from.is_signed()) return text("min((ulong){}, {}UL)", value, largest(to));
  return text("clamp((long){}, {}, {}L)", value, smallest(to),
              std::min<uint64_t>(largest(to), INT64_MAX));
}

// Always saturates. Takes the rounded number from the variable `x`.
std::string integer_from_float(Type to, Type from) {
  const uint64_t for_nan = from.bits == 64 || to.bits == 64 ? uint64_t{1} << (to.bits - 1) : 0;
  const char* name = unsigned_name(to.bits) + (to.is_signed() ? 1 : 0);
  return text("x != x ? ({0}){1}UL : x >= 0x1p{2}f ? ({0}){3}UL : x <= {4} ? ({0}){4} : ({0})x",
              name, for_nan, to.bits - (to.is_signed() ? 1 : 0), largest(to), smallest(to));
}

std::string float_bits(Lowering& lowering, Type to, Type from, std::string value) {
  const std::string_view rounding = lowering.rounding();
  const bool is_directed = rounding != "NEAREST";
  if (from.is_float()) {
    value = to_whole_number(lowering, value);
    if (to == f32 && from.bits == 64 && lowering.has(".ftz")) {
      value = text("flush_tiny(narrow({0}, {1}), narrow(2 * {0}, {1}))", value, rounding);
    } else if (to == f32 && from.bits == 64 && is_directed) {
      value = text("narrow({}, {})", value, rounding);
    }
  } else if (to.is_half()) {
    if (from.bits == 64) value = text("odd_from_{}({})", from.name(), value);
  } else if (is_directed) {
    value = text("{}_from_{}64({}, {})", to.name(), from.is_signed() ? 's' : 'u', value, rounding);
  } else {
    value = text("({}){}", to == f32 ? "float" : "double", value);
  }
  if (!to.is_half()) {
    if (lowering.has(".sat")) value = text("saturate_{}({})", to.name(), value);
    return bits_of(to, to == f32 ? flushed(lowering, to, value) : value);
  }
  if (lowering.has(".sat")) value = text("saturate_f64({})", value);
  if (lowering.has(".relu")) value = text("rectify({})", value);
  if (lowering.has(".satfinite")) value = text("finite_{}({})", to.name(), value);
  return text("to_{}({}, {})", to.name(), value, rounding);
}

}  // namespace

void convert(Lowering& lowering, const Row&) {
  const Type to = lowering.type(0);
  const Type from = lowering.type(1);
  lowering.expect_operands(1 + to.lanes);
  const Operand& result = lowering.operand(0);
  // Here .ftz is for float32 alone.
  const auto source = [&](size_t index) {
    const std::string value = lowering.read(index, from);
    return from == f32 ? flushed(lowering, from, value) : value;
  };
  if (to.lanes == 2) {
    lowering.write_bits(result, to,
                        text("PAIR16({}, {})", float_bits(lowering, to.lane(), from, source(2)),
                             float_bits(lowering, to.lane(), from, source(1))));
  } else if (to.is_float()) {
    lowering.write_bits(result, to, float_bits(lowering, to, from, source(1)));
  } else if (from.is_float()) {
    lowering.emit("{{ const {} x = {};", from == f32 ? "float" : "double",
                  lowering.has(".rzi") ? source(1) : to_whole_number(lowering, source(1)));
    lowering.write(result, to, integer_from_float(to, from));
    lowering.emit("}}");
  } else {
    lowering.write(result, to, integer_from_integer(lowering, to, from, source(1)));
    lowering.step().is_cheap = !lowering.step().is_serial;
  }
}

// To or from a pair of 8-bit floats, whose format the row's code names.
void convert_eight_bits(Lowering& lowering, const Row& row) {
  constexpr Type pair_of_bytes{Type::Kind::bits, 16};
  const Type type = lowering.type();
  lowering.expect_operands(4 - type.lanes);
  const bool narrows = lowering.has(".satfinite");
  const auto lane = [&](uint32_t i) {
    std::string value;
    if (narrows) {
      value = type.lanes == 2 ? lowering.read(lowering.operand(1), type, i)
                              : lowering.read(2 - i, type);
    } else {
      value = text("from_{}({} >> {})", row.code, lowering.read(1, pair_of_bytes), 8 * i);
    }
    if (lowering.has(".relu")) value = text("rectify({})", value);
    return narrows ? text("to_{}({})", row.code, value) : bits_of(type.lane(), value);
  };
  lowering.write_bits(lowering.operand(0), narrows ? pair_of_bytes : type,
                      text("PAIR{}({}, {})", narrows ? 8 : 16, lane(0), lane(1)));
}

}  // namespace kerna::ptx
