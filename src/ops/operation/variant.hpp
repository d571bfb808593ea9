// All that a kernel's text depends on, beside its definition and its device. Extents, and most
// strides, are parameters, so that an operation needs few kernels.
#pragma once

#include <algorithm>

#include "ops/operation/binding.hpp"

namespace kerna::ops::operation {

// Each is a file in kernels/operation, which says how it uses the groups of axes.
enum class Scheme : uint8_t {
  map_loops,
  map_vectors,
  map_tiles,
  reduce_loops,
  reduce_teams,
  scan_serial,
  scan_tiles
};

// The groups of axes. The last inner one is the lane axis, along which vectors lie.
enum Group : uint8_t { outer, middle, inner, group_count };

// How an operand moves along the lane axis.
enum class Step : uint8_t {
  fixed,     // It is a value or a whole array, and has no strides.
  none,      // It is broadcast.
  any,       // The stride is a parameter.
  dense,     // On a GPU, its vectors are aligned too.
  tiled,     // Like any, but it is read through a tile.
  in_place,  // It is the same elements as another operand.
};

struct Variant {
  struct Form {
    bool operator==(const Form&) const = default;

    Scheme scheme;
    bool is_narrow = false;  // so that 32 bits hold any index
    bool keeps_inner = false;
    uint8_t depth = 1;   // the vectors that a thread loads before it uses one
    uint16_t width = 1;  // of a vector or a tile, in elements
    uint16_t block_threads = 1;
    std::array<uint8_t, group_count> ndims{};
  };

  struct Use {
    bool operator==(const Use&) const = default;
    bool has_strides() const { return step != Step::fixed && step != Step::in_place; }
    bool has_lane_parameter() const { return step == Step::any || step == Step::tiled; }

    Step step;
    uint8_t other;  // for Step::in_place
  };

  bool is_same(const Variant& variant, size_t operand_count) const {
    return form == variant.form &&
           std::equal(uses.data(), uses.data() + operand_count, variant.uses.data());
  }

  bool has_vectors() const {
    return form.scheme == Scheme::map_vectors || form.scheme == Scheme::reduce_teams ||
           form.scheme == Scheme::scan_tiles;
  }

  Form form;
  std::array<Use, max_operands> uses;
};

}  // namespace kerna::ops::operation
