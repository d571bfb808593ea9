// A register that a region reads before writing must come from somewhere. If it follows from the
// thread's number and the parameters, it is computed again, which lets the OpenCL compiler see that
// neighbouring threads touch neighbouring memory. Any other is saved whenever it is written.
#include <algorithm>
#include <utility>

#include "ptx/translate/interface.hpp"
#include "ptx/translate/passes.hpp"

namespace kerna::ptx {
namespace {

constexpr uint32_t max_repeated_steps = 48;
constexpr uint32_t none = UINT32_MAX;
// Keeps the registers' arrays from all falling on the same cache sets.
constexpr uint64_t stagger_bytes = 192;

struct Uses {
  std::vector<BlockId> writers;
  std::vector<BlockId> early_readers;  // that read it before they write it
  uint32_t write_count = 0;
  const Step* recipe = nullptr;
  uint32_t cost = 0;
};

std::vector<Uses> find_uses(const Flow& flow) {
  std::vector<Uses> all(flow.register_bits.size());
  for (const BlockId id : flow.order) {
    const auto is_last = [&](const std::vector<BlockId>& blocks) {
      return !blocks.empty() && blocks.back() == id;
    };
    const auto note_read = [&](Uses& uses) {
      if (!is_last(uses.writers) && !is_last(uses.early_readers)) uses.early_readers.push_back(id);
    };
    const Block& block = flow.blocks[id];
    for (const Step& step : block.steps) {
      for (const Register read : step.reads) note_read(all[read]);
      for (const Register written : step.writes) {
        ++all[written].write_count;
        if (!is_last(all[written].writers)) all[written].writers.push_back(id);
      }
    }
    if (block.next.size() > 1) note_read(all[block.selector]);
  }
  return all;
}

void find_recipes(const Flow& flow, std::vector<Uses>& all) {
  for (const BlockId id : flow.order) {
    for (const Step& step : flow.blocks[id].steps) {
      if (!step.is_cheap || step.writes.empty()) continue;
      std::vector<Register> reads = step.reads;
      std::ranges::sort(reads);
      reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
      uint32_t cost = 1;
      for (const Register read : reads)
        cost += all[read].recipe ? all[read].cost : max_repeated_steps;
      const auto is_written_once = [&](Register written) { return all[written].write_count == 1; };
      if (cost > max_repeated_steps || !std::ranges::all_of(step.writes, is_written_once)) continue;
      for (const Register written : step.writes) {
        all[written].recipe = &step;
        all[written].cost = cost;
      }
    }
  }
}

// For each region, the registers that it may read before writing.
std::vector<std::vector<Register>> find_inputs(const Flow& flow, const std::vector<Region>& regions,
                                               const std::vector<Uses>& all) {
  std::vector<std::vector<BlockId>> previous(flow.blocks.size());
  for (const BlockId id : flow.order) {
    if (flow.blocks[id].wait != Wait::none) continue;
    for (const BlockId next : flow.blocks[id].next) previous[next].push_back(id);
  }
  std::vector<uint32_t> region_at(flow.blocks.size(), none);
  for (uint32_t i = 1; i < regions.size(); ++i) region_at[regions[i].blocks[0]] = i;

  std::vector<std::vector<Register>> inputs(regions.size());
  std::vector<Register> settled(flow.blocks.size(), none);
  for (Register id = 0; id < all.size(); ++id) {
    std::vector<BlockId> pending = all[id].early_readers;
    for (const BlockId block : pending) settled[block] = id;
    for (const BlockId block : all[id].writers) settled[block] = id;
    while (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (region_at[block] != none) inputs[region_at[block]].push_back(id);
      for (const BlockId earlier : previous[block]) {
        if (std::exchange(settled[earlier], id) != id) pending.push_back(earlier);
      }
    }
  }
  return inputs;
}

}  // namespace

SavedState plan_state(const Flow& flow, const std::vector<Region>& regions) {
  SavedState state{.offsets = std::vector(flow.register_bits.size(), SavedState::unsaved),
                   .entries = std::vector<SavedState::Entry>(regions.size())};
  if (regions.size() == 1) return state;
  std::vector<Uses> all = find_uses(flow);
  find_recipes(flow, all);
  const std::vector<std::vector<Register>> inputs = find_inputs(flow, regions, all);

  std::vector<size_t> repeated_in(all.size());
  for (size_t region = 1; region < regions.size(); ++region) {
    SavedState::Entry& entry = state.entries[region];
    const auto repeat = [&](const auto& self, Register id) -> void {
      if (repeated_in[id] == region) return;
      for (const Register written : all[id].recipe->writes) repeated_in[written] = region;
      for (const Register read : all[id].recipe->reads) self(self, read);
      entry.repeats.push_back(all[id].recipe);
    };
    for (const Register id : inputs[region]) {
      if (all[id].recipe) {
        repeat(repeat, id);
      } else if (all[id].write_count != 0) {
        entry.loads.push_back(id);
        if (state.offsets[id] != SavedState::unsaved) continue;
        state.offsets[id] = state.bytes;
        state.bytes += (flow.register_bits[id] + 7) / 8 * MAX_BLOCK_THREADS + stagger_bytes;
      }
    }
  }
  return state;
}

}  // namespace kerna::ptx
