// The table of element types.
#pragma once

#include <kerna/kerna.h>

#include <array>
#include <cstdint>

namespace kerna {

enum class Family { none, boolean, signed_integer, unsigned_integer, real, complex };

struct DtypeTraits {
  const char* name;
  uint32_t bytes;  // 0 where the type alone does not say
  Family family;
};

inline constexpr std::array<DtypeTraits, KERNA_RECORD + 1> dtype_table{{
    {"unknown", 0, Family::none},
    {"bool", 1, Family::boolean},
    {"int8", 1, Family::signed_integer},
    {"int16", 2, Family::signed_integer},
    {"int32", 4, Family::signed_integer},
    {"int64", 8, Family::signed_integer},
    {"uint8", 1, Family::unsigned_integer},
    {"uint16", 2, Family::unsigned_integer},
    {"uint32", 4, Family::unsigned_integer},
    {"uint64", 8, Family::unsigned_integer},
    {"float16", 2, Family::real},
    {"bfloat16", 2, Family::real},
    {"float32", 4, Family::real},
    {"float64", 8, Family::real},
    {"complex64", 8, Family::complex},
    {"complex128", 16, Family::complex},
    {"record", 0, Family::none},
}};

constexpr kerna_dtype first_defined_record = 1 << 16;

// KERNA_RECORD, or in the range that kerna_record_define() gives.
constexpr bool is_record(kerna_dtype dtype) {
  return dtype == KERNA_RECORD || (dtype >= first_defined_record && dtype < 1 << 24);
}

// A value that is no dtype has the traits of KERNA_UNKNOWN.
constexpr const DtypeTraits& traits(kerna_dtype dtype) {
  if (is_record(dtype)) return dtype_table[KERNA_RECORD];
  return dtype_table[dtype > 0 && dtype <= KERNA_RECORD ? static_cast<size_t>(dtype) : 0];
}

constexpr bool is_integer(kerna_dtype dtype) {
  const Family family = traits(dtype).family;
  return family == Family::signed_integer || family == Family::unsigned_integer;
}

// The same type, or integers or bools of one width.
constexpr bool are_interchangeable(kerna_dtype a, kerna_dtype b) {
  const auto is_whole = [](kerna_dtype dtype) { return is_integer(dtype) || dtype == KERNA_BOOL; };
  return a == b || (is_whole(a) && is_whole(b) && traits(a).bytes == traits(b).bytes);
}

// The type of a complex number's parts; any other type is its own.
constexpr kerna_dtype part_type(kerna_dtype dtype) {
  if (dtype == KERNA_COMPLEX64) return KERNA_FLOAT32;
  return dtype == KERNA_COMPLEX128 ? KERNA_FLOAT64 : dtype;
}

}  // namespace kerna
