// Between two waits a block's threads are concurrent, so they may as well be lanes of a vector.
#include <algorithm>

#include "ptx/passes/parts.hpp"
#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// With more, compiling takes seconds, and the regions are too short to gain much.
constexpr size_t max_vector_regions = 16;
// A larger region is cut into parts instead.
constexpr size_t max_vector_weight = 256;
// LLVM can test at run time that they do not overlap, pair by pair.
constexpr size_t max_compared_accesses = 32;

// `position` is that of each block in the region.
bool suits_vectors(const Flow& flow, const Region& region, const std::vector<size_t>& position) {
  return std::ranges::all_of(region.blocks, [&](BlockId id) {
    const Block& block = flow.blocks[id];
    const auto loops = [&](BlockId next) { return position[next] <= position[id]; };
    // The short steps between shuffles gain nothing that is worth the time to compile them.
    return block.exchange == EXCHANGE_NONE && std::ranges::none_of(block.steps, &Step::is_serial) &&
           (block.wait != WAIT_NONE || std::ranges::none_of(block.next, loops));
  });
}

// Told that threads are independent, LLVM also takes one thread's accesses to be. It then joins
// loads, or stores, of neighbouring elements across any access that stands between them. That
// takes load-store-load, or store-any-store. The region must suit vectors.
bool may_reorder(const Flow& flow, const Region& region, const std::vector<size_t>& position) {
  // The most that any path to a block has done.
  struct Past {
    unsigned of_load_store = 0;
    unsigned since_first_store = 0;
  };
  for (const Space space : {Space::global, Space::shared, Space::local}) {
    std::vector<Past> pasts(region.blocks.size());
    for (const BlockId id : region.blocks) {
      const Block& block = flow.blocks[id];
      auto [of_load_store, since_first_store] = pasts[position[id]];
      for (const Step& step : block.steps) {
        for (const MemoryAccess& access : step.accesses) {
          if (access.space() != space && access.space() != Space::generic) continue;
          if ((access.is_write() ? since_first_store : of_load_store) >= 2) return true;
          if (since_first_store != 0 || access.is_write()) ++since_first_store;
          if (of_load_store == (access.is_write() ? 1 : 0)) ++of_load_store;
        }
      }
      if (block.wait != WAIT_NONE) continue;
      for (const BlockId next : block.next) {
        Past& past = pasts[position[next]];
        past = {std::max(past.of_load_store, of_load_store),
                std::max(past.since_first_store, since_first_store)};
      }
    }
  }
  return false;
}

size_t count_accesses(const Flow& flow, const Region& region) {
  size_t count = 0;
  for (const BlockId id : region.blocks) {
    for (const Step& step : flow.blocks[id].steps)
      count += step.is_cheap ? 0 : step.accesses.size();
  }
  return count;
}

}  // namespace

void choose_vectors(const Flow& flow, std::vector<Region>& regions) {
  const bool shares_frame = flow.needs.local_bytes != 0 && regions.size() == 1;
  if (regions.size() > max_vector_regions || shares_frame) return;
  std::vector<size_t> position(flow.blocks.size());
  for (Region& region : regions) {
    for (size_t i = 0; i < region.blocks.size(); ++i) position[region.blocks[i]] = i;
    if (!suits_vectors(flow, region, position) || weigh(flow, region, false) > max_vector_weight)
      continue;
    if (!may_reorder(flow, region, position)) {
      region.vectors = Vectors::independent;
    } else if (count_accesses(flow, region) <= max_compared_accesses) {
      region.vectors = Vectors::compared;
    }
  }
}

}  // namespace kerna::ptx
