// Takes a work-item's accesses in order, and finds those that may depend on an earlier store.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compile/opencl/linear.hpp"
#include "compile/opencl/memory_use.hpp"

namespace kerna::compile::opencl {

// An array, or what a parameter points to.
using ObjectId = size_t;

struct Address {
  bool operator==(const Address&) const = default;

  std::optional<ObjectId> object;  // nothing if it may be anywhere
  Linear offset;
  uint64_t bytes = 0;  // 0 if it may be anywhere in the object
  bool is_scalar = false;
  std::vector<std::string_view> members;  // of the struct or vector at that offset
};

class Dependences {
 public:
  enum class Kind {
    parameter,  // these are added first, one for each parameter
    shared,     // __local or __constant
    private_array,
    variable,  // whose address is taken, so that its plain uses go unseen
  };

  // The stores since the last barrier, on any path to a point.
  using Stores = std::vector<Address>;

  ObjectId add_object(Kind kind);

  void load(const Address& address);
  void store(const Address& address);
  // The stores of an initializer, which matter only if others follow.
  void initialize(ObjectId object);
  void barrier() { pending.clear(); }
  // The next pass of a loop has other values.
  void forget_offsets();
  void merge(Stores& into, const Stores& others);
  void lose_strides() { are_strides_known_ = false; }
  void lose_order() { is_order_known_ = false; }
  void lose_all() { is_order_known_ = are_stores_known_ = false; }

  void conclude(MemoryUse& use) const;

  Stores pending;
  bool has_unions = false;

 private:
  struct Object {
    Kind kind;
    std::optional<Address> first_access;
    bool is_written = false;
    bool has_dependence = false;
    bool has_several_addresses = false;
    bool has_computed_address = false;
    bool has_gaps = false;  // between the addresses that one access has along a row
  };

  bool are_disjoint(const Address& a, const Address& b) const;

  std::vector<Object> objects_;
  std::set<MemoryUse::Pair> must_not_alias_;
  bool are_strides_known_ = true;
  bool is_order_known_ = true;
  bool are_stores_known_ = true;
};

}  // namespace kerna::compile::opencl
