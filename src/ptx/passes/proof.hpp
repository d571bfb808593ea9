// Shows before a launch that a region's accesses are all in bounds, so that it can run unchecked.
//
// A check is a way out of the loop over threads, and no compiler makes vector code of such a loop.
// But most addresses follow from a thread's number and the arguments alone. So the translator keeps
// that arithmetic as a list of nodes, with the conditions that guard each access, and each launch
// works it through once on intervals. What cannot be shown that way is checked as the kernel runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace kerna::ptx {

using NodeId = uint32_t;

// An integer of some thread, as a signed number of `bits` that wraps.
struct Node {
  enum class Op : uint8_t {
    unknown,   // `value` only tells one from another
    constant,  // `value`
    word,      // at the offset `value` in the kernel's first argument
    index,     // any number from 0 that is below a
    convert,   // a, which has `value` bits
    add,
    subtract,
    multiply,
    divide,
    remainder,
    shift_right,
    bit_and,
    bit_or,
    minimum,
    maximum,
    either,  // a or b; `value` only tells one from another
    // These are a, where it is known to be:
    at_most,   // b + `value`
    at_least,  // b + `value`
    equal,     // to b
    unequal,
  };

  auto operator<=>(const Node&) const = default;

  Op op;
  uint8_t bits;
  bool is_signed = true;  // how a and b are read, where that matters
  NodeId a = 0;           // earlier in the list
  NodeId b = 0;
  int64_t value = 0;
};

// That `reach` bytes at `address` lie from `first` up to `last`, and that it is aligned.
struct Claim {
  uint32_t region;
  NodeId address;
  NodeId first;
  NodeId last;
  int64_t reach;
  int64_t alignment;
};

struct Proof {
  static constexpr size_t max_nodes = 2000;  // A launch keeps their values on its stack.

  std::vector<Node> nodes;
  std::vector<Claim> claims;
  uint32_t regions = 0;  // a bit for each that has a claim for every check
};

// A bit for each region whose claims hold. `launch` is the kernel's first argument.
uint32_t proven_regions(const Proof& proof, std::span<const std::byte> launch);

}  // namespace kerna::ptx
