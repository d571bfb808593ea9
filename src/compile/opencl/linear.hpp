// Integers as sums of unknowns, so that a[3 * i + 1] is seen to lie next to a[3 * i].
//
// Sums and products keep their low 32 bits whatever their C types are, so two sums that differ by a
// small constant stand for different numbers.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace kerna::compile::opencl {

class Linear {
 public:
  Linear() = default;
  explicit Linear(int64_t constant) { add(one, static_cast<uint64_t>(constant)); }

  std::optional<int64_t> constant() const;
  Linear operator+(const Linear& other) const;
  Linear operator-(const Linear& other) const;
  bool operator==(const Linear&) const = default;

 private:
  friend class Unknowns;
  using Unknown = uint64_t;
  static constexpr Unknown one = 0;

  void add(Unknown unknown, uint64_t factor);

  std::map<Unknown, uint64_t> factors_;
};

class Unknowns {
 public:
  // Equal to no other.
  Linear fresh() { return just(++count_); }
  // Equal to each other of that name.
  Linear named(const std::string& name);
  Linear product(const Linear& a, const Linear& b);
  // Keeps the work on a sum small.
  Linear shortened(const Linear& sum);

 private:
  static Linear just(Linear::Unknown unknown);

  Linear::Unknown count_ = 0;
  std::map<std::string, Linear::Unknown> names_;
  std::map<std::pair<Linear::Unknown, Linear::Unknown>, Linear::Unknown> products_;
};

}  // namespace kerna::compile::opencl
