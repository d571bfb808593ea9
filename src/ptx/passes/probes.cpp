// A probe before each access and fence tells the race detector (emulator/races) of it.
#include <algorithm>
#include <array>
#include <map>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// What becomes of a register's value, at most.
enum class Fate : uint8_t { ignored, copied, used };

std::vector<Fate> find_fates(const Flow& flow) {
  std::vector<Fate> fates(flow.register_bits.size());
  for (const Block& block : flow.blocks) {
    if (block.next.size() > 1) fates[block.selector] = Fate::used;
    for (const Step& step : block.steps) {
      const bool stores = std::holds_alternative<Store>(step.operation);
      for (const Register id : step.reads) {
        const bool is_copied = stores && step.accesses[0].address.base() != id;
        fates[id] = std::max(fates[id], is_copied ? Fate::copied : Fate::used);
      }
    }
  }
  return fates;
}

bool is_in_library(std::string_view place) {
  const std::string_view file = place.substr(0, place.find(':'));
  return std::ranges::any_of(std::array{"/cub/", "/thrust/", "/cuda/std/", "/cooperative_groups/"},
                             [&](const char* part) { return file.find(part) != file.npos; });
}

class ProbePlanner {
 public:
  ProbePlanner(Flow& flow, const std::vector<Provenance>& provenance)
      : flow_(flow), fates_(find_fates(flow)), provenance_(provenance) {}

  void plan(Block& block) {
    loads_.clear();
    for (const Step& step : block.steps) {
      if (std::holds_alternative<Load>(step.operation)) ++loads_[base_of(step.accesses[0])];
    }
    for (Step& step : block.steps) {
      if (auto* fence = std::get_if<Fence>(&step.operation)) {
        fence->probe = add({.order = fence->order, .scope = fence->scope});
      }
      for (MemoryAccess& access : step.accesses) {
        if (is_probed(step, access)) access.probe = add(describe(step, access));
      }
    }
  }

 private:
  static std::pair<Space, uint64_t> base_of(const MemoryAccess& access) {
    return {access.space(), access.address.term.number};
  }

  // The optimiser deletes reads of unwritten local memory, so only a debug build has them. Those
  // that name their variable only pass arguments.
  bool is_probed(const Step& step, const MemoryAccess& access) const {
    if (access.space() <= Space::shared) return true;
    if (access.space() != Space::local || !flow_.needs.probes_frames) return false;
    return access.is_write() ||
           (std::holds_alternative<Load>(step.operation) && !access.address.is_named);
  }

  uint32_t add(const Probe& probe) {
    flow_.needs.probes.push_back(probe);
    return static_cast<uint32_t>(flow_.needs.probes.size() - 1);
  }

  Fate fate_of(const Result& result) const { return result ? fates_[*result] : Fate::ignored; }

  Probe describe(const Step& step, const MemoryAccess& access) {
    Probe probe{access.touch, access.order, access.scope, access.bytes, access.bytes, access.place};
    const std::optional<Register> base = access.address.base();
    if (const auto origin = base ? provenance_[*base].origin : access.address.origin) {
      const Origin& from = flow_.origins[*origin];
      if (from.space == Space::global) probe.range = static_cast<uint32_t>(from.number + 1);
    }
    std::visit([&](const auto& operation) { add_details(probe, operation); }, step.operation);
    probe.is_in_library = probe.place != 0 && probe.touch != TOUCH_UPDATE &&
                          is_in_library(flow_.needs.places[probe.place - 1]);
    probe.has_neighbours = probe.copied != 0 && loads_[base_of(access)] > 1;
    return probe;
  }

  void add_details(Probe& probe, const Load& load) const {
    probe.element_bytes = load.type.bytes();
    probe.observes = true;
    if (load.is_watched && probe.order == Order::weak) probe.order = Order::as_volatile;
    for (size_t i = 0; i < load.results.size(); ++i) {
      const Fate fate = fate_of(load.results[i]);
      if (fate != Fate::ignored) (fate == Fate::used ? probe.used : probe.copied) |= 1U << i;
    }
  }

  static void add_details(Probe& probe, const Store& store) {
    probe.element_bytes = store.type.bytes();
    if (store.is_watched && probe.order == Order::weak) probe.order = Order::as_volatile;
  }

  void add_details(Probe& probe, const AtomicUpdate& update) const {
    for (const Result& result : update.results) probe.observes |= fate_of(result) != Fate::ignored;
    // An exchange writes a word, and an "and" may be what clears some of its bits.
    probe.used = probe.observes || (update.formula != "$2" && update.formula != "$1 & $2");
  }

  static void add_details(Probe& probe, const BarrierUpdate&) {
    probe.observes = probe.order == Order::acquire;
    if (probe.observes) probe.touch = TOUCH_READ;
    if (probe.order == Order::weak) probe.touch = TOUCH_WRITE;
    probe.used = probe.touch != TOUCH_WRITE;
  }

  // A partial copy reads byte by byte, and so cannot tell padding.
  static void add_details(Probe& probe, const AsyncCopy& copy) {
    probe.order = Order::weak;
    probe.copied = probe.touch == TOUCH_READ && !copy.is_partial;
  }

  static void add_details(Probe&, const auto&) {}

  Flow& flow_;
  const std::vector<Fate> fates_;
  const std::vector<Provenance>& provenance_;
  std::map<std::pair<Space, uint64_t>, unsigned> loads_;  // of the block at hand, by their base
};

}  // namespace

void add_probes(Flow& flow, const std::vector<Provenance>& provenance) {
  flow.needs.probes_frames = flow.is_debug_build && flow.exposes_frame;
  ProbePlanner planner(flow, provenance);
  for (Block& block : flow.blocks) planner.plan(block);
  for (Origin origin : flow.origins) {
    if (origin.is_dynamic) origin.number = flow.needs.shared_bytes;
    if (origin.space == Space::shared) flow.needs.shared_variables.push_back(origin);
  }
}

}  // namespace kerna::ptx
