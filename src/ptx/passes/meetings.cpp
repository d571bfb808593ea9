// A warp's lanes meet before and after each transfer of a matrix, which orders it among their other
// accesses. Most of those meetings order nothing, and each would cost a region. Likewise, several
// exchanges in a row can share one wait, once the loads between them have moved ahead.
#include <algorithm>
#include <functional>
#include <iterator>
#include <unordered_set>
#include <utility>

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

// Whether the block's own steps can run before the exchanges with which `earlier` ends.
bool is_independent(const Block& earlier, const Block& block) {
  std::unordered_set<Register> reads, writes;
  for (const Step& step : earlier.steps) {
    if (!step.uses_saved_state()) continue;
    reads.insert(step.reads.begin(), step.reads.end());
    writes.insert(step.writes.begin(), step.writes.end());
  }
  const auto is_written = [&](Register id) { return writes.contains(id); };
  const auto is_used = [&](Register id) { return reads.contains(id) || writes.contains(id); };
  return std::ranges::all_of(block.steps, [&](const Step& step) {
    return step.uses_saved_state() || (std::ranges::none_of(step.reads, is_written) &&
                                       std::ranges::none_of(step.writes, is_used));
  });
}

// More would save little code, and need more registers at once.
constexpr ptrdiff_t max_joined_exchanges = 32;

bool can_join(const Block& block, const Block& next) {
  return block.exchange == EXCHANGE_NONE ||
         (next.wait == WAIT_WARP &&
          std::ranges::count_if(block.steps, &Step::uses_saved_state) < max_joined_exchanges &&
          is_independent(block, next));
}

}  // namespace

void drop_needless_meetings(Flow& flow) {
  std::vector<bool> follows_meeting(flow.blocks.size());
  for (const Block& block : flow.blocks) {
    if (is_meeting(block)) follows_meeting[block.next[0]] = true;
  }
  for (BlockId id = 0; id < flow.blocks.size(); ++id) {
    Block& block = flow.blocks[id];
    Use before = follows_meeting[id] ? use_in(block) : Use::writes;
    while (block.wait == WAIT_WARP && can_join(block, flow.blocks[block.next[0]])) {
      Block& next = flow.blocks[block.next[0]];
      const Use after = is_meeting(next) ? use_in(next) : Use::writes;
      if (std::min(before, after) != Use::none && std::max(before, after) == Use::writes) break;
      before = std::max(before, after);
      std::ranges::move(next.steps, std::back_inserter(block.steps));
      next.steps = std::move(block.steps);
      if (block.exchange == EXCHANGE_MATRIX) next.exchange = EXCHANGE_MATRIX;
      block = std::exchange(next, {});
    }
    if (block.exchange == EXCHANGE_MATRIX)
      std::stable_partition(block.steps.begin(), block.steps.end(),
                            std::not_fn(&Step::uses_saved_state));
  }
}

// Half of a fragment's registers may be copies, of which the exchange reads none.
void drop_needless_steps(Flow& flow) {
  std::vector<bool> is_read(flow.register_bits.size());
  for (const Block& block : flow.blocks) {
    if (block.next.size() > 1) is_read[block.selector] = true;
    for (const Step& step : block.steps) {
      for (const Register id : step.reads) is_read[id] = true;
    }
  }
  for (Block& block : flow.blocks) {
    std::erase_if(block.steps, [&](const Step& step) {
      return step.is_cheap && step.writes.size() == 1 && !is_read[step.writes[0]];
    });
  }
}

}  // namespace kerna::ptx
