// A warp's lanes meet before and after each transfer of a matrix, which orders it among their other
// accesses. Most of those meetings order nothing, and each would cost a region.
#include <algorithm>
#include <iterator>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// What a stretch of code does to memory that other lanes can reach.
enum class Use : uint8_t { none, reads, writes };

Use use_in(const Block& block) {
  Use use = Use::none;
  for (const Step& step : block.steps) {
    if (step.is_serial) return Use::writes;
    for (const MemoryAccess& access : step.accesses) {
      if (access.space() > Space::shared) continue;
      use = std::max(use, access.is_write() ? Use::writes : Use::reads);
    }
  }
  return use;
}

bool is_meeting(const Block& block) { return block.wait == WAIT_WARP || block.wait == WAIT_BLOCK; }

}  // namespace

void drop_needless_meetings(Flow& flow) {
  std::vector<bool> follows_meeting(flow.blocks.size());
  for (const Block& block : flow.blocks) {
    if (is_meeting(block)) follows_meeting[block.next[0]] = true;
  }
  for (BlockId id = 0; id < flow.blocks.size(); ++id) {
    Block& block = flow.blocks[id];
    Use before = follows_meeting[id] ? use_in(block) : Use::writes;
    while (block.wait == WAIT_WARP && block.exchange == EXCHANGE_NONE) {
      Block& next = flow.blocks[block.next[0]];
      const Use after = is_meeting(next) ? use_in(next) : Use::writes;
      if (std::min(before, after) != Use::none && std::max(before, after) == Use::writes) break;
      before = std::max(before, after);
      std::ranges::move(next.steps, std::back_inserter(block.steps));
      next.steps = std::move(block.steps);
      block = std::exchange(next, {});
    }
  }
}

}  // namespace kerna::ptx
