/**
 * @file record.hpp
 * @brief Finds the fields of a struct, which launches compare with those of the kernel's.
 */
#ifndef KERNA_CPP_RECORD_HPP
#define KERNA_CPP_RECORD_HPP

#include <cstring>
#include <kerna/cpp/types.hpp>
#include <memory>
#include <new>
#include <utility>

/// @cond
// C++ cannot list a struct's members, and a structured binding to the wrong kind of struct would
// stop the caller's build. But one can ask whether T{a, b, ...} is valid, where each value converts
// to whichever number it initializes, at any depth. That gives the numbers' count and types; making
// the struct with all bits set in one number gives its offset. What follows a member that is no
// number or aggregate, such as a union, stays unknown.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

namespace kerna::detail {

constexpr size_t most_found_fields = 64;

template <class T>
constexpr bool is_field_number() {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>) {
    return sizeof(T) <= 8;  // NOLINT(bugprone-sizeof-expression)
  } else {
    return std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> ||
           std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
  }
}

// What the initializer of one number learns of it.
struct FoundNumber {
  kerna_dtype dtype;
  size_t size;
  size_t marked_bytes;
  unsigned char marker;
};

struct NumberValue {
  template <class T, std::enable_if_t<is_field_number<T>(), int> = 0>
  operator T() const {
    constexpr size_t bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      *found = {dtype_of<T>, bytes, 1, 1};  // They may have no value with all bits set.
    } else {
      *found = {dtype_of<std::conditional_t<std::is_pointer_v<T>, uint64_t, T>>, bytes, bytes,
                0xff};
    }
    T value{};
    if (is_marked) std::memset(static_cast<void*>(&value), found->marker, found->marked_bytes);
    return value;
  }

  // Keeps this value from a class's constructors, and from a union's first member.
  template <class T,
            std::enable_if_t<
                !is_field_number<T>() && (std::is_union_v<T> || !std::is_aggregate_v<T>), long> = 0>
  operator T() const = delete;

  FoundNumber* found;
  bool is_marked;
};

struct AnyValue {
  template <class T>
  operator T() const;
};

template <size_t>
using NumberValueAt = NumberValue;

template <class T, class... Values>
auto takes_values(int) -> decltype(void(T{std::declval<Values>()...}), std::true_type());
template <class T, class... Values>
std::false_type takes_values(...);

template <class T, class... Last, size_t... Index>
constexpr bool takes_numbers(std::index_sequence<Index...>) {
  return decltype(takes_values<T, NumberValueAt<Index>..., Last...>(0))::value;
}

template <class T, size_t Count = 0>
constexpr size_t count_numbers() {
  if constexpr (Count < most_found_fields) {
    if constexpr (takes_numbers<T>(std::make_index_sequence<Count + 1>())) {
      return count_numbers<T, Count + 1>();
    }
  }
  return Count;
}

// The bytes of a T whose numbers are zero, but for the marked one.
template <class T, size_t... Index>
std::vector<unsigned char> bytes_with_mark(size_t marked, FoundNumber* found,
                                           std::index_sequence<Index...>) {
  struct Room {
    alignas(T) unsigned char bytes[sizeof(T)];
  };
  const auto room = std::make_unique<Room>();
  asm volatile("" : : "r"(room.get()) : "memory");  // so that the padding is zeroed too
  ::new (static_cast<void*>(room->bytes)) T{NumberValue{found + Index, Index == marked}...};
  asm volatile("" : : "r"(room.get()) : "memory");
  return {room->bytes, room->bytes + sizeof(T)};
}

template <class T, size_t Count>
kerna_dtype define_record() {
  constexpr std::make_index_sequence<Count> indices;
  std::array<FoundNumber, Count> found{};
  const std::vector<unsigned char> blank = bytes_with_mark<T>(Count, found.data(), indices);
  std::vector<kerna_field> fields;
  size_t end = 0;
  bool has_more = takes_numbers<T, AnyValue>(indices);
  for (size_t index = 0; index < Count; ++index) {
    std::vector<unsigned char> bytes = bytes_with_mark<T>(index, found.data(), indices);
    const auto first = std::mismatch(bytes.begin(), bytes.end(), blank.begin()).first;
    const auto offset = static_cast<size_t>(first - bytes.begin());
    const FoundNumber& number = found[index];
    std::vector<unsigned char> expected = blank;
    const bool fits = offset >= end && offset + number.size <= sizeof(T);
    if (fits) std::memset(&expected[offset], number.marker, number.marked_bytes);
    if (!fits || bytes != expected) {  // a bit-field
      has_more = true;
      break;
    }
    fields.push_back({nullptr, offset, number.dtype, 1});
    end = offset + number.size;
  }
  if (has_more && end < sizeof(T)) {
    fields.push_back({nullptr, end, KERNA_RECORD, static_cast<uint32_t>(sizeof(T) - end)});
  }
  return fetch<kerna_dtype>(kerna_record_define, sizeof(T), fields.data(),
                            static_cast<uint32_t>(fields.size()));
}

// dtype_of<T>, with the fields of a struct that is an aggregate.
template <class T>
kerna_dtype dtype_with_fields() {
  if constexpr (dtype_of<T> == KERNA_RECORD && std::is_class_v<T> && std::is_aggregate_v<T>) {
    constexpr size_t count = count_numbers<T>();
    if constexpr (count != 0) {
      static const kerna_dtype dtype = define_record<std::remove_cv_t<T>, count>();
      return dtype;
    }
  }
  return dtype_of<T>;
}

// Numbers go bare, so that they take the parameter's type. The rest points at `value`.
template <class T>
kerna_arg value_arg(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return value_arg(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (std::is_floating_point_v<T>) {
    return kerna_arg_float(static_cast<double>(value));
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return kerna_arg_int(value);
  } else if constexpr (std::is_integral_v<T>) {
    return kerna_arg_uint(value);
  } else {
    return kerna_arg_value(dtype_with_fields<T>(), &value, sizeof value);
  }
}

}  // namespace kerna::detail

#pragma GCC diagnostic pop
/// @endcond

#endif
