// Walks back from each register's readers, as far as its writers.
#include "ptx/lower/liveness.hpp"

#include <utility>

#include "ptx/limits.hpp"
#include "support/error.hpp"

namespace kerna::ptx {
namespace {

// Blocks are counted from the first that matters.
struct Occurrences {
  std::vector<BlockId> writers;
  std::vector<BlockId> early_readers;  // that read it before they write it
};

std::vector<Occurrences> find_occurrences(const Flow& flow, Reach reach, BlockId first_block,
                                          Register first_register) {
  std::vector<Occurrences> all(flow.register_bits.size() - first_register);
  for (BlockId id = 0; first_block + id < flow.blocks.size(); ++id) {
    const auto note = [&](Register mentioned, bool is_write) {
      if (mentioned < first_register) return;
      auto& [writers, early_readers] = all[mentioned - first_register];
      std::vector<BlockId>& list = is_write ? writers : early_readers;
      const bool is_written = !writers.empty() && writers.back() == id;
      if (!is_written && (list.empty() || list.back() != id)) list.push_back(id);
    };
    const Block& block = flow.blocks[first_block + id];
    for (const Step& step : block.steps) {
      if (reach == Reach::to_next_wait && step.uses_saved_state()) continue;
      for (const Register read : step.reads) note(read, false);
      for (const Register written : step.writes) note(written, true);
    }
    if (block.next.size() > 1) note(block.selector, false);
  }
  return all;
}

}  // namespace

std::vector<std::vector<Register>> find_live(Flow& flow, const std::vector<BlockId>& starts,
                                             Reach reach, BlockId first_block,
                                             Register first_register) {
  constexpr uint32_t nothing = UINT32_MAX;
  const size_t count = flow.blocks.size() - first_block;
  std::vector<std::vector<BlockId>> previous(count);
  for (BlockId id = 0; id < count; ++id) {
    const Block& block = flow.blocks[first_block + id];
    if (reach == Reach::to_next_wait && block.wait != WAIT_NONE) continue;
    for (const BlockId next : block.next) {
      if (next >= first_block) previous[next - first_block].push_back(id);
    }
  }
  std::vector<uint32_t> start_at(count, nothing);
  for (uint32_t i = 0; i < starts.size(); ++i) start_at[starts[i] - first_block] = i;

  std::vector<Occurrences> all = find_occurrences(flow, reach, first_block, first_register);
  std::vector<std::vector<Register>> live(starts.size());
  std::vector<uint32_t> settled(count, nothing);
  flow.live_steps += 8 * (count + all.size());
  for (uint32_t i = 0; i < all.size(); ++i) {
    std::vector<BlockId> pending = std::move(all[i].early_readers);
    for (const BlockId block : pending) settled[block] = i;
    for (const BlockId block : all[i].writers) settled[block] = i;
    while (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (start_at[block] != nothing) live[start_at[block]].push_back(first_register + i);
      flow.live_steps += previous[block].size();
      for (const BlockId earlier : previous[block]) {
        if (std::exchange(settled[earlier], i) != i) pending.push_back(earlier);
      }
    }
    if (flow.live_steps > max_live_steps) {
      fail(KERNA_ERROR_UNSUPPORTED,
           "cannot translate {}: its live registers, summed over all its branches, are over {}.",
           flow.title, max_live_steps);
    }
  }
  return live;
}

}  // namespace kerna::ptx
