// Interval arithmetic on integers that wrap.
#include "ptx/passes/proof.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace kerna::ptx {
namespace {

__extension__ using Wide = __int128;

struct Interval {
  bool is_single() const { return low == high; }

  int64_t low;
  int64_t high;
  int zeros;  // how many of its lowest bits are
};

Interval any_number(int bits, int zeros = 0) {
  const int64_t high = INT64_MAX >> (64 - bits);
  return {-high - 1, high, zeros};
}

Interval wrapped(Wide low, Wide high, int bits, int zeros = 0) {
  const Interval all = any_number(bits, std::min(zeros, 64));
  const auto start = static_cast<int64_t>(static_cast<uint64_t>(low) << (64 - bits)) >> (64 - bits);
  if (high > low + (Wide{all.high} - start)) return all;
  const auto end = static_cast<int64_t>(start + (high - low));
  return {start, end, start == end ? std::countr_zero(static_cast<uint64_t>(start)) : all.zeros};
}

// Code whose conditions contradict one another never runs, so any interval will do for it.
Interval narrowed(const Interval& a, Wide low, Wide high) {
  low = std::max<Wide>(low, a.low);
  high = std::min<Wide>(high, a.high);
  return low > high ? a : Interval{static_cast<int64_t>(low), static_cast<int64_t>(high), a.zeros};
}

Interval converted(const Node& node, const Interval& a) {
  if (node.is_signed || a.low >= 0 || node.bits <= node.value) {
    return wrapped(a.low, a.high, node.bits, a.zeros);
  }
  const Wide period = Wide{1} << node.value;
  return a.high < 0 ? wrapped(a.low + period, a.high + period, node.bits, a.zeros)
                    : wrapped(0, period - 1, node.bits, a.zeros);
}

// For the operations that tell signed numbers from unsigned ones.
Interval ordered(const Node& node, const Interval& a, const Interval& b) {
  using enum Node::Op;
  const Interval all = any_number(node.bits);
  const bool is_natural = a.low >= 0 && b.low >= 0;
  const bool reads_as_signed = node.is_signed || is_natural;
  const bool is_capped = !node.is_signed && b.low >= 0;
  const int zeros = std::min(a.zeros, b.zeros);
  switch (node.op) {
    case divide:
      return is_natural && b.low > 0 ? wrapped(a.low / b.high, a.high / b.low, node.bits) : all;
    case remainder:
      if (b.low <= 0 || (node.is_signed && !is_natural)) return all;
      return {0, is_natural ? std::min(a.high, b.high - 1) : b.high - 1, zeros};
    case shift_right:
      if (!b.is_single() || b.low <= 0 || b.low >= node.bits) return all;
      return reads_as_signed ? Interval{a.low >> b.low, a.high >> b.low, 0}
                             : Interval{0, all.high >> (b.low - 1), 0};
    case minimum:
      if (reads_as_signed) return {std::min(a.low, b.low), std::min(a.high, b.high), zeros};
      return is_capped ? Interval{0, b.high, zeros} : a.low >= 0 ? Interval{0, a.high, zeros} : all;
    case maximum:
      if (reads_as_signed) return {std::max(a.low, b.low), std::max(a.high, b.high), zeros};
      return all;
    case at_most:
      if (!node.is_signed && !is_capped) return a;
      return narrowed(a, is_capped ? 0 : a.low, Wide{b.high} + node.value);
    default: return reads_as_signed ? narrowed(a, Wide{b.low} + node.value, a.high) : a;
  }
}

Interval combined(const Node& node, const Interval& a, const Interval& b) {
  using enum Node::Op;
  const int zeros = std::min(a.zeros, b.zeros);
  switch (node.op) {
    case index: return a.high > 0 ? Interval{0, a.high - 1, 0} : any_number(node.bits);
    case convert: return converted(node, a);
    case add: return wrapped(Wide{a.low} + b.low, Wide{a.high} + b.high, node.bits, zeros);
    case subtract: return wrapped(Wide{a.low} - b.high, Wide{a.high} - b.low, node.bits, zeros);
    case multiply: {
      const auto [low, high] = std::minmax(
          {Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
      return wrapped(low, high, node.bits, a.zeros + b.zeros);
    }
    case bit_and:
      if (a.low < 0 && b.low < 0) return any_number(node.bits, std::max(a.zeros, b.zeros));
      return {0, std::min(a.low < 0 ? INT64_MAX : a.high, b.low < 0 ? INT64_MAX : b.high),
              std::max(a.zeros, b.zeros)};
    case bit_or:
      if (a.low < 0 || b.low < 0) return any_number(node.bits, zeros);
      return wrapped(std::max(a.low, b.low), Wide{a.high} + b.high, node.bits, zeros);
    case either: return {std::min(a.low, b.low), std::max(a.high, b.high), zeros};
    case equal: return narrowed(a, b.low, b.high);
    case unequal:
      if (!b.is_single()) return a;
      return narrowed(a, Wide{a.low} + (a.low == b.low ? 1 : 0),
                      Wide{a.high} - (a.high == b.low ? 1 : 0));
    default: return ordered(node, a, b);
  }
}

}  // namespace

uint32_t proven_regions(const Proof& proof, std::span<const std::byte> launch) {
  std::array<Interval, Proof::max_nodes> values;
  for (size_t i = 0; i < proof.nodes.size(); ++i) {
    const Node& node = proof.nodes[i];
    int64_t value = node.value;
    if (node.op == Node::Op::word) {
      std::memcpy(&value, &launch[static_cast<size_t>(node.value)], node.bits / 8U);
    }
    values[i] = node.op == Node::Op::unknown ? any_number(node.bits)
                : node.op <= Node::Op::word  ? wrapped(value, value, node.bits)
                                             : combined(node, values[node.a], values[node.b]);
  }
  uint32_t regions = proof.regions;
  for (const Claim& claim : proof.claims) {
    const Interval& address = values[claim.address];
    const bool holds = address.low >= values[claim.first].high &&
                       Wide{address.high} + claim.reach <= values[claim.last].low &&
                       address.zeros >= std::countr_zero(static_cast<uint64_t>(claim.alignment));
    if (!holds) regions &= ~(1U << claim.region);
  }
  return regions;
}

}  // namespace kerna::ptx
