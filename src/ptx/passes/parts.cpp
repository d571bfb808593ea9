#include "ptx/passes/parts.hpp"

#include <algorithm>
#include <iterator>
#include <map>

#include "ptx/limits.hpp"

namespace kerna::ptx {
namespace {

constexpr size_t max_block_steps = 64;
constexpr size_t part_weight = 128;
// A loop of up to this weight is never cut, since each of its passes would make calls.
constexpr size_t whole_loop_weight = 512;

size_t weight_of(const Block& block, bool is_checked) {
  size_t weight = block.steps.size() / 16 + (block.next.size() > 1 ? block.next.size() : 0);
  for (const Step& step : block.steps) {
    for (const MemoryAccess& access : step.accesses) {
      weight += access.address.is_fixed ? 0U : is_checked && access.check ? 3U : 1U;
    }
  }
  return weight;
}

std::span<const BlockId> successors(const Block& block) {
  return block.wait == WAIT_NONE ? std::span(block.next) : std::span<const BlockId>();
}

std::vector<Part> cut(const Flow& flow, const Region& region) {
  const std::vector<BlockId>& blocks = region.blocks;
  std::unordered_map<BlockId, size_t> position;
  std::vector<size_t> before{0};  // the weight before each block
  for (const BlockId id : blocks) {
    position[id] = before.size() - 1;
    before.push_back(before.back() + weight_of(flow.blocks[id], true));
  }
  std::vector<size_t> loop_end(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (const BlockId next : successors(flow.blocks[blocks[i]])) {
      const size_t head = position.at(next);
      if (head <= i && before[i + 1] - before[head] <= whole_loop_weight) loop_end[head] = i;
    }
  }
  std::vector<Part> parts{{.entries = {blocks[0]}}};
  for (size_t i = 0, start = 0, joined = 0; i < blocks.size(); ++i) {
    if (i > joined && before[i] - before[start] >= part_weight) {
      parts.emplace_back();
      start = i;
    }
    joined = std::max(joined, loop_end[i]);
    parts.back().blocks.push_back(blocks[i]);
  }
  return parts;
}

// If a loop runs through several parts, even a register that only one of them knows may outlive it.
void find_kept(const Flow& flow, const SavedState::Entry& entry, bool loops, Partition& partition) {
  std::map<Register, BlockId> first_seen;
  BlockId here = partition.parts[0].blocks[0];
  const auto note = [&](Register id, bool is_read) {
    const auto [first, is_new] = first_seen.try_emplace(id, here);
    const bool crosses = loops ? first->second != here || (is_new && is_read)
                               : partition.part_of[first->second] != partition.part_of[here];
    if (crosses) partition.kept.try_emplace(id, partition.kept.size());
  };
  const auto note_step = [&](const Step& step) {
    for (const Register id : step.reads) note(id, true);
    for (const Register id : step.writes) note(id, false);
  };
  for (const Register id : entry.loads) note(id, false);
  for (const Step* step : entry.repeats) note_step(*step);
  for (const Part& part : partition.parts) {
    for (const BlockId id : part.blocks) {
      const Block& block = flow.blocks[here = id];
      std::ranges::for_each(block.steps, note_step);
      if (block.next.size() > 1) note(block.selector, true);
    }
  }
}

}  // namespace

size_t weigh(const Flow& flow, const Region& region, bool is_checked) {
  size_t weight = 0;
  for (const BlockId id : region.blocks) weight += weight_of(flow.blocks[id], is_checked);
  return weight;
}

void split_long_blocks(Flow& flow) {
  size_t steps = 0;
  for (const Block& block : flow.blocks) steps += block.steps.size();
  if (steps > max_optimized_steps) return;
  for (BlockId id = 0; id < flow.blocks.size(); ++id) {
    // Exchanges stay with their wait.
    const std::vector<Step>& own = flow.blocks[id].steps;
    if (own.size() <= max_block_steps || own[max_block_steps - 1].uses_saved_state()) continue;
    const BlockId rest = flow.add_block();
    flow.blocks[rest] = std::exchange(flow.blocks[id], {.next = {rest}});
    std::vector<Step>& all = flow.blocks[rest].steps;
    std::move(all.begin(), all.begin() + max_block_steps,
              std::back_inserter(flow.blocks[id].steps));
    all.erase(all.begin(), all.begin() + max_block_steps);
  }
}

Partition partition(const Flow& flow, const Region& region, const SavedState::Entry& entry) {
  Partition result{cut(flow, region)};
  for (size_t i = 0; i < result.parts.size(); ++i) {
    for (const BlockId id : result.parts[i].blocks) result.part_of[id] = i;
  }
  bool loops = false;
  for (const BlockId id : region.blocks) {
    for (const BlockId next : successors(flow.blocks[id])) {
      if (result.part_of[next] == result.part_of[id]) continue;
      loops |= result.part_of[next] < result.part_of[id];
      std::vector<BlockId>& entries = result.parts[result.part_of[next]].entries;
      if (std::ranges::count(entries, next) == 0) entries.push_back(next);
    }
  }
  find_kept(flow, entry, loops, result);
  return result;
}

}  // namespace kerna::ptx
