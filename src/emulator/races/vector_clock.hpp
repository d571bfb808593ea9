// A sparse vector clock that shares its structure with its copies.
//
// A grid may have millions of threads, and a lock or a counter hands one clock through them all. So
// a clock is a trie whose nodes are copied only when they change: a copy costs nothing, and a join
// visits only the parts in which two clocks differ.
#pragma once

#include <cstdint>
#include <memory>

namespace kerna::races {

using Time = uint32_t;

class VectorClock {
 public:
  bool is_empty() const { return !root_; }
  // 0 for a key that it lacks.
  Time at(uint64_t key) const;
  void raise(uint64_t key, Time time);
  void join(const VectorClock& other);

 private:
  struct Node;
  using Link = std::shared_ptr<Node>;

  static Link joined(const Link& a, const Link& b, unsigned shift);
  void grow();

  Link root_;
  unsigned shift_ = 0;  // of a key, to give its place in the root
};

}  // namespace kerna::races
