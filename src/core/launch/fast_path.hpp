// The usual arguments of a parameter, worked out once so that a launch knows them in a few
// instructions. It only ever accepts; all else goes to the full check, which alone refuses.
#pragma once

#include <atomic>
#include <bit>
#include <cfloat>
#include <cmath>

#include "core/memory/array.hpp"

namespace kerna {

class FastPath {
 public:
  FastPath(const compile::Parameter& parameter, const Device& device);

  bool takes_array(const Array& array) const {
    return (dtypes_ >> array.plain_dtype() & 1) != 0 && &array.device() == device_;
  }

  bool takes_number(const kerna_arg& arg, uint64_t& bits) const {
    bits = arg.bits;
    if (arg.kind != number_kind_) return false;
    if (arg.kind == KERNA_ARG_INT) return bits - least_ <= range_;
    if (bytes_ == sizeof(double)) return true;
    const auto value = std::bit_cast<double>(bits);
    bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    return std::abs(value) <= FLT_MAX;
  }

  // Fields take long to compare, so the last type that passed is kept, as a number that names it.
  bool knows_element(uint64_t key) const {
    return std::atomic_ref(element_key_).load(std::memory_order_relaxed) == key;
  }
  void learn_element(uint64_t key) const {
    std::atomic_ref(element_key_).store(key, std::memory_order_relaxed);
  }

  uint64_t bytes() const { return bytes_; }
  bool is_written() const { return is_written_; }

 private:
  uint32_t dtypes_ = 0;  // a bit for each
  std::optional<kerna_arg_kind> number_kind_;
  bool is_written_;
  const Device* device_;
  uint64_t bytes_;
  uint64_t least_ = 0;
  uint64_t range_ = 0;
  mutable uint64_t element_key_ = 0;
};

}  // namespace kerna
