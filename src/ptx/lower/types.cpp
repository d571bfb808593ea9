#include "ptx/lower/types.hpp"

#include <bit>
#include <charconv>

#include "ptx/parse/lexer.hpp"
#include "support/text.hpp"

namespace kerna::ptx {
namespace {

using Kind = Type::Kind;

const char* integer_name(Type type) {
  const char* name = unsigned_name(type.bits * type.lanes);
  return type.is_signed() && type.lanes == 1 ? name + 1 : name;
}

template <class Value, class... Base>
std::optional<Value> parse_whole(std::string_view digits, Base... base) {
  Value value{};
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value, base...);
  return error == std::errc() && end == last ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> float_bits(std::string_view literal, uint32_t bits) {
  const char marker = literal.size() > 2 && literal[0] == '0' ? literal[1] : '\0';
  const bool is_single = (marker == 'f' || marker == 'F') && literal.size() == 10;
  const bool is_double = (marker == 'd' || marker == 'D') && literal.size() == 18;
  std::optional<double> value;
  if (is_single || is_double) {
    const auto exact = parse_whole<uint64_t>(literal.substr(2), 16);
    if (!exact || bits == (is_single ? 32 : 64)) return exact;
    value = is_single ? std::bit_cast<float>(static_cast<uint32_t>(*exact))
                      : std::bit_cast<double>(*exact);
  } else {
    value = parse_whole<double>(literal);
  }
  if (!value || bits < 32) return std::nullopt;
  return bits == 64 ? std::bit_cast<uint64_t>(*value)
                    : std::bit_cast<uint32_t>(static_cast<float>(*value));
}

}  // namespace

std::string Type::name() const {
  constexpr const char* prefixes[] = {"pred", "b", "u", "s", "f", "bf"};
  return text("{}{}", prefixes[static_cast<size_t>(kind)], bits);
}

std::optional<Type> parse_type(std::string_view modifier) {
  if (modifier == ".pred") return pred;
  if (modifier.size() < 3) return std::nullopt;
  Type type;
  if (modifier.ends_with("x2")) {
    type.lanes = 2;
    modifier.remove_suffix(2);
  }
  if (modifier == ".bf16") return Type{Kind::bfloat, 16, type.lanes};
  const size_t letter = std::string_view("busf").find(modifier.back() == '.' ? '.' : modifier[1]);
  if (letter == std::string_view::npos) return std::nullopt;
  type.kind = static_cast<Kind>(letter + 1);
  type.bits = parse_whole<uint32_t>(modifier.substr(2)).value_or(0);
  const uint32_t least = type.is_float() ? 16 : 8;
  if (!std::has_single_bit(type.bits) || type.bits < least || type.bits > 64 / type.lanes) {
    return std::nullopt;
  }
  return type;
}

const char* unsigned_name(uint32_t bits) {
  return bits <= 8 ? "uchar" : bits == 16 ? "ushort" : bits == 32 ? "uint" : "ulong";
}

std::string value_of(Type type, const std::string& bits) {
  if (type.is_predicate()) return bits;
  if (type.is_half()) return text("from_{}({})", type.name(), bits);
  if (type.is_float()) {
    return text("as_{}(({}){})", type.bits == 32 ? "float" : "double", integer_name(type), bits);
  }
  const char* widening = type.bits >= 32 ? "" : type.is_signed() ? "(int)" : "(uint)";
  return text("{}({}){}", widening, integer_name(type), bits);
}

std::string bits_of(Type type, const std::string& value) {
  if (type.is_predicate()) return text("({})", value);
  if (type.is_half()) return text("to_{}({}, NEAREST)", type.name(), value);
  if (type.is_float()) {
    return text("as_{}(({})({}))", integer_name(type), type.bits == 32 ? "float" : "double", value);
  }
  return text("({})({})", integer_name(type), value);
}

std::optional<uint64_t> literal_bits(std::string_view literal, Type type) {
  const bool is_negative = literal.starts_with('-');
  if (is_negative)
    literal.remove_prefix(std::min(literal.find_first_not_of("- \t"), literal.size()));
  if (const std::optional<uint64_t> value = integer_value(literal)) {
    if (type.is_float() && *value != 0) return std::nullopt;
    if (type.is_predicate()) return *value != 0;
    return is_negative ? 0 - *value : *value;
  }
  const std::optional<uint64_t> bits = float_bits(literal, type.bits);
  return bits && is_negative ? *bits ^ uint64_t { 1 } << (type.bits - 1) : bits;
}

}  // namespace kerna::ptx
