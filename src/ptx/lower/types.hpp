// PTX's types, and how their values are written in OpenCL C.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerna::ptx {

struct Type {
  enum class Kind : uint8_t { predicate, bits, unsigned_integer, signed_integer, real, bfloat };

  bool is_predicate() const { return kind == Kind::predicate; }
  bool is_signed() const { return kind == Kind::signed_integer; }
  bool is_float() const { return kind == Kind::real || kind == Kind::bfloat; }
  bool is_half() const { return is_float() && bits == 16; }
  uint32_t bytes() const { return bits * lanes / 8; }

  Type lane() const { return {kind, bits}; }
  Type doubled() const { return {kind, bits * 2}; }
  Type as_bits() const { return is_predicate() ? *this : Type{Kind::bits, bits * lanes}; }

  // "f32", "bf16"; of one lane.
  std::string name() const;

  bool operator==(const Type&) const = default;

  Kind kind = Kind::bits;
  uint32_t bits = 0;  // of one lane
  uint32_t lanes = 1;
};

inline constexpr Type pred{Type::Kind::predicate, 1};
inline constexpr Type u32{Type::Kind::unsigned_integer, 32};
inline constexpr Type s32{Type::Kind::signed_integer, 32};
inline constexpr Type u64{Type::Kind::unsigned_integer, 64};
inline constexpr Type f32{Type::Kind::real, 32};

// From ".f32" or ".f16x2".
std::optional<Type> parse_type(std::string_view modifier);

// "uint" for 32.
const char* unsigned_name(uint32_t bits);

// An expression for the value that these bits stand for. Narrow integers become 32 bits wide, and
// halves become doubles.
std::string value_of(Type type, const std::string& bits);

// The reverse. Assigned to a wider register, a signed type extends its sign.
std::string bits_of(Type type, const std::string& value);

// The bits of a literal, such as "-1" or "0f3F800000", as that type.
std::optional<uint64_t> literal_bits(std::string_view literal, Type type);

}  // namespace kerna::ptx
