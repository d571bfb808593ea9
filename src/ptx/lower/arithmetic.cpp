// The instructions that only compute.
#include <algorithm>
#include <cctype>

#include "ptx/lower/instructions.hpp"

namespace kerna::ptx {
namespace {

Type type_for(const Lowering& lowering, char letter) {
  Type type;
  switch (std::tolower(letter)) {
    case 't': type = lowering.type(); break;
    case 's': type = lowering.type(1); break;
    case 'w': type = lowering.type().doubled(); break;
    case 'u': return u32;
    case 'i': return s32;
    default: return pred;
  }
  if (std::isupper(letter)) type.kind = Type::Kind::bits;
  return type;
}

constexpr std::pair<std::string_view, std::string_view> relations[] = {
    {".eq", "a == b"},
    {".ne", "a < b || a > b"},
    {".lt", "a < b"},
    {".le", "a <= b"},
    {".gt", "a > b"},
    {".ge", "a >= b"},
    {".lo", "a < b"},
    {".ls", "a <= b"},
    {".hi", "a > b"},
    {".hs", "a >= b"},
    {".neu", "a != b"},
    {".equ", "!(a < b || a > b)"},
    {".ltu", "!(a >= b)"},
    {".leu", "!(a > b)"},
    {".gtu", "!(a <= b)"},
    {".geu", "!(a < b)"},
    {".num", "a == a && b == b"},
    {".nan", "a != a || b != b"},
};

const char* value_type_name(Type type) {
  if (type.is_float()) return type.bits == 32 ? "float" : "double";
  return unsigned_name(std::max(type.bits, 32U)) + (type.is_signed() ? 1 : 0);
}

bool is_one_of(const Lowering& lowering, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::count(opcodes, lowering.instruction().opcode) != 0;
}

void mark_cheap(Lowering& lowering) { lowering.step().is_cheap = !lowering.step().is_serial; }

}  // namespace

std::string flushed(const Lowering& lowering, Type type, const std::string& value) {
  return type.is_float() && lowering.has(".ftz") ? text("flush_{}({})", type.name(), value) : value;
}

std::string result_bits(const Lowering& lowering, Type type, std::string value) {
  if (!type.is_float()) return bits_of(type, value);
  if (lowering.has(".sat")) value = text("saturate_f{}({})", type.bits == 32 ? 32 : 64, value);
  if (lowering.has(".relu")) value = text("rectify({})", value);
  return bits_of(type, flushed(lowering, type, value));
}

std::string expand(Lowering& lowering, const Row& row, uint32_t lane, bool is_doubled) {
  std::string code;
  for (size_t i = 0; i < row.code.size(); ++i) {
    if (row.code[i] != '$') {
      code += row.code[i];
      continue;
    }
    switch (const char key = row.code[++i]) {
      case 'T': code += lowering.type().name(); break;
      case 'N': code += std::to_string(lowering.type().bits); break;
      case 'R': code += lowering.rounding(); break;
      default:
        const auto index = static_cast<size_t>(key - '0');
        const Operand& operand = lowering.operand(index);
        Type type = type_for(lowering, row.operands[index]);
        // The bits of a float are still written as a float.
        if (type.kind == Type::Kind::bits && lowering.type().is_float()) {
          code += value_of(type, lowering.read_bits(operand, lowering.type()));
        } else {
          const std::string value = flushed(lowering, type, lowering.read(operand, type, lane));
          code += is_doubled && index != 2 ? text("(2 * {})", value) : value;
        }
    }
  }
  return code;
}

void compute(Lowering& lowering, const Row& row) {
  lowering.expect_operands(row.operands.size());
  const Type type = type_for(lowering, row.operands[0]);
  // A GPU also flushes a product or quotient that is normal only by rounding up as a subnormal.
  const bool may_round_to_normal = type.lane() == f32 && lowering.has(".ftz") &&
                                   is_one_of(lowering, {"mul", "fma", "mad", "div"});
  const auto lane_bits = [&](uint32_t lane) {
    std::string value = expand(lowering, row, lane);
    if (may_round_to_normal) {
      value = text("flush_tiny({}, {})", value, expand(lowering, row, lane, true));
    }
    return result_bits(lowering, type.lane(), value);
  };
  std::string bits = lane_bits(0);
  if (type.lanes == 2) bits = text("PAIR{}({}, {})", type.bits, bits, lane_bits(1));
  lowering.write_bits(lowering.operand(0), type, bits);
  if (!lowering.type().is_float() && !is_one_of(lowering, {"div", "rem"})) mark_cheap(lowering);
}

// As in the hardware, a subtraction adds the complement, so its flag means "no borrow".
void add_with_carry(Lowering& lowering, const Row& row) {
  lowering.expect_operands(row.operands.size());
  const Type type = lowering.type().as_bits();
  const std::string_view opcode = lowering.instruction().opcode;
  const bool subtracts = opcode.starts_with("sub");
  const std::string carry = opcode.ends_with('c') ? lowering.read_register(lowering.carry())
                            : subtracts           ? "1"
                                                  : "0";
  lowering.emit("{{ const {} a = {}, b = a + {}{}, c = b + {};", unsigned_name(type.bits),
                expand(lowering, row), subtracts ? "~" : "",
                lowering.read(row.operands.size() - 1, type), carry);
  if (lowering.has(".cc")) {
    lowering.emit("{} = b < a || c < b;", lowering.write_register(lowering.carry()));
  }
  lowering.write(lowering.operand(0), type, "c");
  lowering.emit("}}");
}

// setp p|q, a, b, c and set d, a, b, c
void compare(Lowering& lowering, const Row& row) {
  const bool is_setp = row.form == "setp";
  Type type = lowering.type(is_setp ? 0 : 1);
  const auto* relation = std::ranges::find_if(
      relations, [&](const auto& candidate) { return lowering.has(candidate.first); });
  if (relation == std::end(relations)) lowering.refuse("it lacks a comparison");
  if (lowering.has(".lo") || lowering.has(".ls") || lowering.has(".hi") || lowering.has(".hs")) {
    type.kind = Type::Kind::unsigned_integer;
  }
  const char* joint = lowering.has(".and") ? "&" : lowering.has(".or") ? "|" : "^";
  const bool is_joined = lowering.has(".and") || lowering.has(".or") || lowering.has(".xor");
  lowering.expect_operands(is_joined ? 4 : 3);
  const std::string other = is_joined ? text(" {} {}", joint, lowering.read(3, pred)) : "";

  // The second answer is that of the upper lane, or else the opposite of the first.
  lowering.emit("{{ bool first, second;");
  for (uint32_t lane = 0; lane < type.lanes; ++lane) {
    const auto source = [&](size_t index) {
      return flushed(lowering, type, lowering.read(lowering.operand(index), type, lane));
    };
    lowering.emit("{{ const {} a = {}, b = {}; {} = {}; }}", value_type_name(type), source(1),
                  source(2), lane == 0 ? "first" : "second", relation->second);
  }
  if (type.lanes == 1) lowering.emit("second = !first;");
  if (is_joined) lowering.emit("first = first{0}; second = second{0};", other);

  const Operand& result = lowering.operand(0);
  if (is_setp) {
    const auto predicates = lowering.parts(result, result.kind == Operand::Kind::pair ? 2 : 1);
    lowering.write(predicates[0], pred, "first");
    if (predicates.size() == 2) lowering.write(predicates[1], pred, "second");
  } else {
    const Type to = lowering.type();
    const std::string yes = to.is_float() ? bits_of(to.lane(), "1") : "~0U";
    lowering.write_bits(result, to,
                        type.lanes == 2 ? text("PAIR16(first ? {0} : 0, second ? {0} : 0)", yes)
                                        : text("first ? {} : 0", yes));
  }
  lowering.emit("}}");
  mark_cheap(lowering);
}

// Also packs a vector into a register, and unpacks one.
void move(Lowering& lowering, const Row&) {
  lowering.expect_operands(2);
  const Type type = lowering.type();
  const Operand& to = lowering.operand(0);
  const Operand& from = lowering.operand(1);
  const auto part_type = [&](const Operand& vector) {
    const size_t count = vector.parts.size();
    if ((count != 1 && count != 2 && count != 4) || type.bits / count < 8) {
      lowering.refuse(text("{} does not divide its type", vector.text));
    }
    return Type{Type::Kind::bits, static_cast<uint32_t>(type.bits / count)};
  };
  std::string bits;
  if (from.kind == Operand::Kind::vector) {
    const Type part = part_type(from);
    for (size_t i = 0; i < from.parts.size(); ++i) {
      bits += text("{}(ulong){} << {}", i == 0 ? "" : " | ", lowering.read(from.parts[i], part),
                   i * part.bits);
    }
  } else {
    bits = lowering.read_bits(from, type);
  }
  if (to.kind == Operand::Kind::vector) {
    const Type part = part_type(to);
    lowering.emit("{{ const ulong whole = {};", bits);
    for (size_t i = 0; i < to.parts.size(); ++i) {
      lowering.write(to.parts[i], part, text("whole >> {}", i * part.bits));
    }
    lowering.emit("}}");
  } else {
    lowering.write(to, type.as_bits(), bits);
  }
  mark_cheap(lowering);
}

}  // namespace kerna::ptx
