// Each region becomes one loop over threads, so code that two regions reach is written twice.
#include <algorithm>
#include <optional>
#include <utility>

#include "ptx/limits.hpp"
#include "ptx/passes/passes.hpp"
#include "support/error.hpp"

namespace kerna::ptx {
namespace {

constexpr uint64_t max_copies = 3;
constexpr uint64_t spare_steps = 2000;

uint64_t size_of(const Block& block) { return block.steps.size() + block.next.size() + 1; }

// Regions with only their entries.
std::vector<Region> find_entries(const Flow& flow) {
  std::vector<std::optional<BlockId>> waiters(flow.blocks.size());
  for (const BlockId id : flow.order) {
    if (flow.blocks[id].wait != WAIT_NONE) waiters[flow.blocks[id].next[0]] = id;
  }
  std::vector<Region> regions{{0, {0}}};
  for (const BlockId id : flow.order) {
    if (waiters[id]) regions.push_back({*waiters[id], {id}});
  }
  return regions;
}

// Nothing if the regions would hold more than `budget` steps.
std::optional<std::vector<Region>> grow_regions(const Flow& flow, uint64_t budget) {
  std::vector<size_t> ranks(flow.blocks.size());
  for (size_t rank = 0; rank < flow.order.size(); ++rank) ranks[flow.order[rank]] = rank;
  std::vector<Region> regions = find_entries(flow);
  std::vector<const Region*> latest(flow.blocks.size());
  for (Region& region : regions) {
    std::vector<BlockId>& blocks = region.blocks;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const Block& block = flow.blocks[blocks[i]];
      if (size_of(block) > budget) return std::nullopt;
      budget -= size_of(block);
      if (block.wait != WAIT_NONE) continue;
      for (const BlockId next : block.next) {
        if (std::exchange(latest[next], &region) != &region) blocks.push_back(next);
      }
    }
    std::ranges::sort(blocks.begin() + 1, blocks.end(), {}, [&](BlockId id) { return ranks[id]; });
  }
  return regions;
}

// Puts a wait wherever paths join in code that several regions reach, so that none overlap.
void separate_regions(Flow& flow) {
  constexpr BlockId nobody = UINT32_MAX;
  constexpr BlockId several = UINT32_MAX - 1;
  std::vector<BlockId> owners(flow.blocks.size(), nobody);
  std::vector<BlockId> pending;
  for (const Region& region : find_entries(flow)) {
    pending.push_back(owners[region.blocks[0]] = region.blocks[0]);
  }
  while (!pending.empty()) {
    const BlockId id = pending.back();
    pending.pop_back();
    if (flow.blocks[id].wait != WAIT_NONE) continue;
    for (const BlockId next : flow.blocks[id].next) {
      const BlockId owner =
          owners[next] == nobody || owners[next] == owners[id] ? owners[id] : several;
      if (std::exchange(owners[next], owner) != owner) pending.push_back(next);
    }
  }

  std::vector<uint32_t> ways_in(flow.blocks.size());
  for (const BlockId id : flow.order) {
    for (const BlockId next : flow.blocks[id].next) ++ways_in[next];
  }
  for (const BlockId id : std::exchange(flow.order, {})) {
    flow.order.push_back(id);
    if (owners[id] != several || ways_in[id] < 2) continue;
    const BlockId moved = flow.add_block();
    flow.blocks[moved] = std::exchange(flow.blocks[id], {.next = {moved}, .wait = WAIT_TURN});
    flow.order.push_back(moved);
  }
}

}  // namespace

std::vector<Region> find_regions(Flow& flow) {
  uint64_t size = 0;
  for (const BlockId id : flow.order) size += size_of(flow.blocks[id]);
  std::optional<std::vector<Region>> regions = grow_regions(flow, max_copies * size + spare_steps);
  if (!regions) {
    separate_regions(flow);
    regions = grow_regions(flow, UINT64_MAX);
  }
  if (regions->size() > max_waits) {
    fail(KERNA_ERROR_UNSUPPORTED, "cannot translate {}: its threads wait at over {} points.",
         flow.title, max_waits);
  }
  return std::move(*regions);
}

}  // namespace kerna::ptx
