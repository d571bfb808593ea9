// Integers as sums of unknowns, so that a[3 * i + 1] is seen to lie next to a[3 * i].
//
// Sums and products keep their low 32 bits whatever their C types are, so two sums that differ by a
// small constant stand for different numbers.
//
// A number is uniform if it is the same for the work-items of one row of a work-group: those that
// differ only in get_local_id(0).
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
  bool is_uniform() const;
  Linear operator+(const Linear& other) const;
  Linear operator-(const Linear& other) const;
  bool operator==(const Linear&) const = default;

 private:
  friend class Unknowns;
  using Unknown = uint64_t;  // even if uniform
  static constexpr Unknown one = 0, local_x = 1;

  void add(Unknown unknown, uint64_t factor);

  std::map<Unknown, uint64_t> factors_;
};

class Unknowns {
 public:
  // Equal to no other.
  Linear fresh(bool is_uniform = false) { return just(next(is_uniform)); }
  // Equal to each other of that name.
  Linear named(const std::string& name, bool is_uniform);
  // get_local_id(0) times the factor.
  static Linear local_x(uint64_t factor = 1) { return just(Linear::local_x, factor); }
  Linear product(const Linear& a, const Linear& b);
  // Keeps the work on a sum small.
  Linear shortened(const Linear& sum);

 private:
  static Linear just(Linear::Unknown unknown, uint64_t factor = 1);
  Linear::Unknown next(bool is_uniform) { return 2 * ++count_ + (is_uniform ? 0 : 1); }

  Linear::Unknown count_ = 0;
  std::map<std::string, Linear::Unknown> names_;
  std::map<std::pair<Linear::Unknown, Linear::Unknown>, Linear::Unknown> products_;
};

}  // namespace kerna::compile::opencl
