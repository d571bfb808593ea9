// A register that a region reads before writing must come from somewhere. If it follows from the
// thread's number and the parameters, it is computed again, which lets the OpenCL compiler see that
// neighbouring threads touch neighbouring memory. Any other is saved whenever it is written.
#include <algorithm>
#include <map>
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

// The stretch of straight code, waits aside, in which a register is first written and then used.
struct Lifetime {
  std::optional<size_t> first;  // these are ranks in the order of blocks
  size_t last = 0;
  bool is_straight = false;
};

std::vector<Lifetime> find_lifetimes(const Flow& flow) {
  std::vector<uint32_t> ways_in(flow.blocks.size());
  for (const BlockId id : flow.order) {
    for (const BlockId next : flow.blocks[id].next) ++ways_in[next];
  }
  std::vector<Lifetime> all(flow.register_bits.size());
  for (size_t rank = 0, start = 0; rank < flow.order.size(); ++rank) {
    const BlockId id = flow.order[rank];
    if (rank == 0 || ways_in[id] != 1 || flow.blocks[flow.order[rank - 1]].next != std::vector{id})
      start = rank;
    const auto note = [&](Register used, bool is_write) {
      Lifetime& lifetime = all[used];
      if (!lifetime.first) lifetime = {rank, rank, is_write};
      lifetime.last = rank;
      lifetime.is_straight &= *lifetime.first >= start;
    };
    const Block& block = flow.blocks[id];
    for (const Step& step : block.steps) {
      for (const Register read : step.reads) note(read, false);
      for (const Register written : step.writes) note(written, true);
    }
    if (block.next.size() > 1) note(block.selector, false);
  }
  return all;
}

// An unrolled loop has new registers for each pass. They share arrays, which then stay in the
// cache.
void place_registers(const Flow& flow, const std::vector<Uses>& uses, SavedState& state) {
  const std::vector<Lifetime> lifetimes = find_lifetimes(flow);
  std::vector<Register> saved;
  for (Register id = 0; id < uses.size(); ++id) {
    if (uses[id].must_be_saved) saved.push_back(id);
  }
  std::ranges::stable_sort(saved, {}, [&](Register id) { return lifetimes[id].first; });
  // For each width, the offsets that are shared, by the rank after which each is free.
  std::map<uint64_t, std::multimap<size_t, uint64_t>> shared;
  for (const Register id : saved) {
    const auto& [first, last, is_straight] = lifetimes[id];
    const uint64_t bytes = (flow.register_bits[id] + 7) / 8;
    std::multimap<size_t, uint64_t>& offsets = shared[bytes];
    if (is_straight && !offsets.empty() && offsets.begin()->first < first) {
      state.offsets[id] = offsets.extract(offsets.begin()).mapped();
    } else {
      state.offsets[id] = state.bytes;
      state.bytes += bytes * MAX_BLOCK_THREADS + stagger_bytes;
    }
    if (is_straight) offsets.emplace(last, state.offsets[id]);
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
        all[id].must_be_saved = true;
      }
    }
  }
  place_registers(flow, all, state);
  return state;
}

}  // namespace kerna::ptx
