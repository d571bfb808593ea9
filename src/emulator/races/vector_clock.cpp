#include "emulator/races/vector_clock.hpp"

#include <algorithm>
#include <array>

namespace kerna::races {
namespace {

constexpr unsigned node_bits = 3;
constexpr size_t width = 1 << node_bits;

}  // namespace

// Only leaves have times.
struct VectorClock::Node {
  bool operator==(const Node&) const = default;

  std::array<Link, width> children;
  std::array<Time, width> times{};
};

Time VectorClock::at(uint64_t key) const {
  const Node* node = key >> shift_ < width ? root_.get() : nullptr;
  for (unsigned shift = shift_; node && shift != 0; shift -= node_bits) {
    node = node->children[(key >> shift) % width].get();
  }
  return node ? node->times[key % width] : 0;
}

void VectorClock::grow() {
  if (root_) root_ = std::make_shared<Node>(Node{{root_}});
  shift_ += node_bits;
}

void VectorClock::raise(uint64_t key, Time time) {
  if (time <= at(key)) return;
  while (key >> shift_ >= width) grow();
  Link* link = &root_;
  for (unsigned shift = shift_;; shift -= node_bits) {
    if (link->use_count() != 1) *link = std::make_shared<Node>(*link ? **link : Node{});
    if (shift == 0) break;
    link = &(*link)->children[(key >> shift) % width];
  }
  (*link)->times[key % width] = time;
}

VectorClock::Link VectorClock::joined(const Link& a, const Link& b, unsigned shift) {
  if (!a || a == b) return b;
  if (!b) return a;
  Node both;
  for (size_t i = 0; i < width; ++i) {
    both.times[i] = std::max(a->times[i], b->times[i]);
    if (shift != 0) both.children[i] = joined(a->children[i], b->children[i], shift - node_bits);
  }
  return both == *b ? b : both == *a ? a : std::make_shared<Node>(std::move(both));
}

void VectorClock::join(const VectorClock& other) {
  if (other.is_empty()) return;
  VectorClock level = other;
  while (shift_ < level.shift_) grow();
  while (level.shift_ < shift_) level.grow();
  root_ = joined(root_, level.root_, shift_);
}

}  // namespace kerna::races
