// A register that a region reads before writing must come from somewhere. If it follows from the
// thread's number and the parameters, it is computed again, which lets the OpenCL compiler see that
// neighbouring threads touch neighbouring memory. Any other is saved whenever it is written.
#include <algorithm>
#include <utility>

#include "ptx/interface.h"
#include "ptx/lower/liveness.hpp"
#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

constexpr uint32_t max_repeated_steps = 48;
// Keeps the registers' arrays from all falling on the same cache sets.
constexpr uint64_t stagger_bytes = 192;

struct Uses {
  uint32_t write_count = 0;
  const Step* recipe = nullptr;
  uint32_t cost = 0;
  bool must_be_saved = false;
};

std::vector<Uses> find_uses(const Flow& flow) {
  std::vector<Uses> all(flow.register_bits.size());
  for (const BlockId id : flow.order) {
    for (const Step& step : flow.blocks[id].steps) {
      for (const Register written : step.writes) ++all[written].write_count;
      if (!step.uses_saved_state()) continue;
      for (const Register read : step.reads) all[read].must_be_saved = true;
      for (const Register written : step.writes) all[written].must_be_saved = true;
    }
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

}  // namespace

SavedState plan_state(Flow& flow, const std::vector<Region>& regions) {
  SavedState state{.offsets = std::vector(flow.register_bits.size(), SavedState::unsaved),
                   .entries = std::vector<SavedState::Entry>(regions.size())};
  if (regions.size() == 1) return state;
  std::vector<Uses> all = find_uses(flow);
  find_recipes(flow, all);
  std::vector<BlockId> entries;
  entries.reserve(regions.size());
  for (const Region& region : regions) entries.push_back(region.blocks[0]);
  const std::vector<std::vector<Register>> inputs = find_live(flow, entries, Reach::to_next_wait);

  const auto save = [&](Register id) {
    if (state.offsets[id] != SavedState::unsaved) return;
    state.offsets[id] = state.bytes;
    state.bytes += (flow.register_bits[id] + 7) / 8 * MAX_BLOCK_THREADS + stagger_bytes;
  };
  for (Register id = 0; id < all.size(); ++id) {
    if (all[id].must_be_saved) save(id);
  }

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
        save(id);
      }
    }
  }
  return state;
}

}  // namespace kerna::ptx
