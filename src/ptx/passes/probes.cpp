// A probe before each access and fence tells the race detector (emulator/races) of it.
#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <span>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// How far after a load its idioms are looked for.
constexpr size_t max_steps_ahead = 256;

// What becomes of a register's value, at most.
enum class Fate : uint8_t { ignored, kept_in_frame, copied, used };

Fate fate_in(const Step& step, Register id, const Flow& flow,
             const std::vector<Provenance>& provenance) {
  if (!std::holds_alternative<Store>(step.operation)) return Fate::used;
  const std::optional<Register> base = step.accesses[0].address.base();
  if (base == id) return Fate::used;
  const std::optional<OriginId> origin = base ? provenance[*base].origin : std::nullopt;
  const Space space = origin ? flow.origins[*origin].space : step.accesses[0].space();
  return space == Space::local ? Fate::kept_in_frame : Fate::copied;
}

bool is_in_library(std::string_view place) {
  const std::string_view file = place.substr(0, place.find(':'));
  return std::ranges::any_of(
      std::array{"/cub/", "/thrust/", "/cuda/std/", "/cuda/__", "/cooperative_groups"},
      [&](const char* part) { return file.find(part) != file.npos; });
}

// For each register, whether a compare-and-swap expects its value, or one made of it alone.
std::vector<bool> find_expected(const Flow& flow) {
  std::vector<Register> pending;
  std::multimap<Register, Register> sources;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      if (!step.has_operation() && step.reads.size() == 1 && step.writes.size() == 1)
        sources.emplace(step.writes[0], step.reads[0]);
      const auto* update = std::get_if<AtomicUpdate>(&step.operation);
      if (!update || update->formula.find("$3") == std::string_view::npos) continue;
      std::ranges::copy_if(step.reads, std::back_inserter(pending),
                           [&](Register id) { return name_of(id) == update->operands[0]; });
    }
  }
  std::vector<bool> expected(flow.register_bits.size());
  while (!pending.empty()) {
    const Register id = pending.back();
    pending.pop_back();
    if (expected[id]) continue;
    expected[id] = true;
    for (auto [at, end] = sources.equal_range(id); at != end; ++at) pending.push_back(at->second);
  }
  return expected;
}

class ProbePlanner {
 public:
  ProbePlanner(Flow& flow, const std::vector<Provenance>& provenance)
      : flow_(flow),
        provenance_(provenance),
        expected_(find_expected(flow)),
        fates_(flow.register_bits.size()),
        reads_(flow.register_bits.size()) {
    for (const Block& block : flow.blocks) {
      if (block.next.size() > 1) note_read(block.selector, Fate::used);
      for (const Step& step : block.steps) {
        for (const Register id : step.reads) note_read(id, fate_in(step, id, flow, provenance));
      }
    }
  }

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
      const auto* load = std::get_if<Load>(&step.operation);
      if (!load || !step.accesses[0].probe || load->is_watched) continue;
      const Step* const end = &block.steps.back();
      const std::span<Step> rest(&step + 1,
                                 std::min(static_cast<size_t>(end - &step), max_steps_ahead));
      if (sets_bit_field(*load, step.accesses[0], rest)) {
        flow_.needs.probes[*step.accesses[0].probe].used = 0;
      } else {
        defer_guesses(*load, step.accesses[0], rest);
      }
    }
  }

 private:
  void note_read(Register id, Fate fate) {
    fates_[id] = std::max(fates_[id], fate);
    ++reads_[id];
  }

  // It masks the word and stores it back, which may be how the word first gets a value.
  bool sets_bit_field(const Load& load, const MemoryAccess& access, std::span<Step> rest) const {
    if (load.results.size() != 1 || !load.results[0] || reads_[*load.results[0]] != 1) return false;
    const auto masks = [&](const Step& step) {
      return std::ranges::count(step.reads, *load.results[0]) != 0 && step.formulas.size() == 1 &&
             (step.formulas[0].op == Formula::Op::bit_and ||
              step.formulas[0].op == Formula::Op::bit_or);
    };
    const auto stores_back = [&](const Step& step) {
      return std::holds_alternative<Store>(step.operation) &&
             step.accesses[0].address.code == access.address.code;
    };
    return std::ranges::any_of(rest, masks) && std::ranges::any_of(rest, stores_back);
  }

  // A load from a fixed place cannot fail, so the compiler may turn `if (c) x += s[0]` into a load,
  // a sum and a selection. Such an element is probed at the selection, and only if it is chosen.
  void defer_guesses(const Load& load, MemoryAccess& access, std::span<Step> rest) {
    if (!access.address.is_fixed || access.space() > Space::shared) return;
    const Probe whole = flow_.needs.probes[*access.probe];
    uint32_t deferred = 0;
    for (size_t i = 0; i < load.results.size(); ++i) {
      if (!load.results[i]) continue;
      const auto [step, id] = find_selection(*load.results[i], rest);
      if (!step) continue;
      Probe part = whole;
      part.bytes = part.element_bytes;
      part.used = 1;
      part.copied = 0;
      step->arithmetic.insert(
          0, text("if ({}{}) PROBE({}, {}({}) + {});", step->selection->if_true == id ? "" : "!",
                  name_of(step->selection->condition), add(part),
                  access.space() == Space::shared ? "shared + " : "", access.address.code,
                  i * part.bytes));
      step->is_cheap = false;
      deferred |= 1U << i;
    }
    Probe& left = flow_.needs.probes[*access.probe];
    left.used &= ~deferred;
    if (deferred != 0 && (left.used | left.copied) == 0) access.probe.reset();
  }

  // The selection in which all that is computed from the register ends, and as which choice.
  std::pair<Step*, Register> find_selection(Register id, std::span<Step> steps) const {
    std::set<Register> computed{id};
    const auto is_computed = [&](Register read) { return computed.contains(read); };
    int64_t reads_left = reads_[id];
    for (Step& step : steps) {
      if (reads_left <= 0 || step.is_serial) break;
      const auto read = std::ranges::find_if(step.reads, is_computed);
      if (read == step.reads.end()) continue;
      if (reads_left == 1 && step.selection && step.selection->condition != *read)
        return {&step, *read};
      if (step.has_operation() || step.writes.size() != 1) break;
      reads_left += reads_[step.writes[0]] - std::ranges::count_if(step.reads, is_computed);
      computed.insert(step.writes[0]);
    }
    return {};
  }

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
    // A loop of compare-and-swap starts with a plain read, which may be stale and orders nothing.
    const auto is_expected = [&](const Result& id) { return id && expected_[*id]; };
    if (probe.order == Order::weak && std::ranges::any_of(load.results, is_expected)) {
      probe.order = Order::as_volatile;
      probe.observes = false;
    }
    for (size_t i = 0; i < load.results.size(); ++i) {
      const Fate fate = fate_of(load.results[i]);
      if (fate != Fate::ignored) (fate == Fate::used ? probe.used : probe.copied) |= 1U << i;
      probe.leaves_frame |= fate == Fate::copied;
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
  const std::vector<Provenance>& provenance_;
  const std::vector<bool> expected_;
  std::vector<Fate> fates_;
  std::vector<uint32_t> reads_;                           // how many each register has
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
