// LLVM's time grows with the square of a function's branches and accesses. So in a large kernel
// each region is a function of its own, and a large region is cut into several, which a thread
// calls in turn. The registers that more than one of those needs are kept in an array.
#pragma once

#include <unordered_map>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

// Roughly what the region costs to compile; a branch counts 2, and an access 1.
size_t weigh(const Flow& flow, const Region& region, bool is_checked);

// Lets a part end within what was one block.
void split_long_blocks(Flow& flow);

struct Part {
  std::vector<BlockId> blocks;
  std::vector<BlockId> entries;  // those that are reached from outside
};

struct Partition {
  std::vector<Part> parts;
  std::unordered_map<BlockId, size_t> part_of;
  std::unordered_map<Register, size_t> kept;  // their places in the array
};

Partition partition(const Flow& flow, const Region& region, const SavedState::Entry& entry);

}  // namespace kerna::ptx
