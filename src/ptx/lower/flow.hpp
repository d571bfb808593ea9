// A kernel between the passes: a graph of blocks of steps.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ptx/interface.h"
#include "ptx/lower/needs.hpp"
#include "ptx/lower/step.hpp"

namespace kerna::ptx {

using BlockId = uint32_t;

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

struct Block {
  std::vector<Step> steps;
  std::vector<BlockId> next;  // none: the thread ends; several: `selector` holds the index
  Register selector = 0;
  Wait wait = WAIT_NONE;  // if any, nothing else leads to the next block
  Exchange exchange = EXCHANGE_NONE;
  uint32_t place = 0;  // of the wait
};

struct Flow {
  BlockId add_block() {
    blocks.emplace_back();
    return static_cast<BlockId>(blocks.size() - 1);
  }

  uint64_t used_frame_bytes() const { return recurses ? needs.local_bytes : fixed_frame_bytes; }

  std::string title;                    // for messages
  std::vector<Block> blocks;            // the first is the entry, and nothing leads to it
  std::vector<BlockId> order;           // those that can be reached
  std::vector<uint32_t> register_bits;  // 1 for a predicate
  std::vector<Origin> origins;          // the parameters come first
  std::vector<Site> sites;
  Needs needs;
  uint64_t live_steps = 0;         // the work that find_live has done
  uint64_t fixed_frame_bytes = 0;  // without recursion
  bool recurses = false;
  bool exposes_frame = false;  // through a generic address
  bool exposes_parameters = false;
  bool is_debug_build = false;
  bool finds_grid = false;  // the workspace of a cooperative launch
  bool can_stop = false;
  bool prints = false;
  bool samples = false;
};

}  // namespace kerna::ptx
