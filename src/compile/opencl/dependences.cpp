#include "compile/opencl/dependences.hpp"

#include <algorithm>
#include <utility>

#include "compile/source/tokens.hpp"

namespace kerna::compile::opencl {
namespace {

constexpr size_t max_pending_stores = 64;

// The lanes that a member would name in a vector, as bits; 0 if it can only be a struct's.
uint32_t lanes_of(std::string_view member) {
  if (is_one_of(member, {"lo", "hi", "even", "odd"})) return UINT32_MAX;
  const auto spelled_with = [](std::string_view letters, std::string_view alphabet, size_t count) {
    uint32_t lanes = 0;
    for (const char letter : letters) {
      const size_t at = alphabet.find(letter);
      if (at == std::string_view::npos) return 0U;
      lanes |= 1U << at % count;
    }
    return lanes;
  };
  if (member[0] != 's' && member[0] != 'S') return spelled_with(member, "xyzwrgba", 4);
  return spelled_with(member.substr(1), "0123456789abcdef0123456789ABCDEF", 16);
}

// One store to anywhere in each of their objects.
Dependences::Stores without_offsets(const Dependences::Stores& stores) {
  Dependences::Stores wholes;
  for (const Address& store : stores) {
    const Address whole{store.object};
    if (std::ranges::count(wholes, whole) == 0) wholes.push_back(whole);
  }
  return wholes;
}

}  // namespace

ObjectId Dependences::add_object(Kind kind) {
  objects_.push_back({kind});
  return objects_.size() - 1;
}

bool Dependences::are_disjoint(const Address& a, const Address& b) const {
  const std::optional<int64_t> difference = (a.offset - b.offset).constant();
  if (!difference || a.bytes == 0 || b.bytes == 0) return false;
  const int64_t distance = static_cast<int32_t>(*difference);
  if (distance > 0) return static_cast<uint64_t>(distance) >= b.bytes;
  if (distance < 0) return static_cast<uint64_t>(-distance) >= a.bytes;
  const auto [x, y] = std::ranges::mismatch(a.members, b.members);
  return !has_unions && a.bytes == b.bytes && x != a.members.end() && y != b.members.end() &&
         (lanes_of(*x) & lanes_of(*y)) == 0;
}

void Dependences::load(const Address& address) {
  if (!address.object) return lose_order();
  Object& object = objects_[*address.object];
  if (!object.first_access) object.first_access = address;
  object.has_several_addresses |= !address.is_scalar || address != object.first_access;
  object.has_computed_address |= !address.offset.constant();
  const bool is_consecutive = (address.offset - Unknowns::local_x(address.bytes)).is_uniform();
  object.has_gaps |= !address.is_scalar || !(is_consecutive || address.offset.is_uniform());
  for (const Address& store : pending) {
    if (store.object == address.object) {
      object.has_dependence |= !are_disjoint(store, address);
    } else if (object.kind == Kind::parameter && objects_[*store.object].kind == Kind::parameter) {
      must_not_alias_.insert(std::minmax(*store.object, *address.object));
    }
  }
}

void Dependences::store(const Address& address) {
  if (!address.object) return lose_all();
  load(address);
  objects_[*address.object].is_written = true;
  merge(pending, {address});
}

void Dependences::initialize(ObjectId object) {
  objects_[object].has_several_addresses = true;
  merge(pending, {{object}});
}

void Dependences::forget_offsets() { pending = without_offsets(pending); }

void Dependences::merge(Stores& into, const Stores& others) {
  for (const Address& store : others) {
    if (std::ranges::count(into, store) != 0) continue;
    if (into.size() == max_pending_stores) into = without_offsets(into);
    if (into.size() == max_pending_stores) return lose_order();
    into.push_back(store);
  }
}

void Dependences::conclude(MemoryUse& use) const {
  use.is_free_of_dependences = is_order_known_;
  use.must_not_alias = must_not_alias_;
  for (ObjectId id = 0; id < objects_.size(); ++id) {
    const Object& object = objects_[id];
    if (object.kind == Kind::parameter && !object.is_written && are_stores_known_) {
      use.never_written.insert(id);
    }
    if (object.kind == Kind::variable && object.has_computed_address) {
      use.is_free_of_dependences = false;
    }
    if (!object.has_dependence || !object.is_written) continue;
    const bool is_private = object.kind == Kind::private_array || object.kind == Kind::variable;
    if (is_private && !object.has_computed_address) continue;  // It becomes registers.
    // Accesses are joined, and so moved, only to fill each other's gaps.
    if (!object.has_several_addresses || (!is_private && !object.has_gaps && are_strides_known_)) {
      use.needs_row_lanes = true;
    } else {
      use.is_free_of_dependences = false;
    }
  }
}

}  // namespace kerna::compile::opencl
