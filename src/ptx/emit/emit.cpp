// Writes the OpenCL C: sizes and tables, the parts of the runtime that are used, and the regions.
#include <algorithm>
#include <utility>

#include "ptx/emit/emit_regions.hpp"
#include "ptx/emit/interface.hpp"
#include "ptx/emit/runtime.hpp"
#include "ptx/limits.hpp"
#include "ptx/passes/passes.hpp"
#include "support/text.hpp"

namespace kerna::ptx {
namespace {

constexpr uint64_t team_bytes = 32 << 10;
constexpr uint64_t max_private_frame_bytes = 4096;
// A GPU forgives an access a little outside shared memory.
constexpr uint64_t margin_bytes = 16 << 10;

constexpr const char* wait_names[] = {"NOTHING", "TURN",  "PERHAPS_SPIN", "LIKELY_SPIN",
                                      "LANES",   "BLOCK", "BARRIER",      "BARRIER_ARRIVE"};
constexpr const char* exchange_names[] = {"NOTHING", "SHUFFLE", "BALLOT", "MATCH",
                                          "SUM",     "MINIMUM", "OR",     "XOR"};

bool is_huge(const Flow& flow, const std::vector<Region>& regions) {
  size_t steps = 0;
  for (const Region& region : regions) {
    for (const BlockId id : region.blocks) steps += flow.blocks[id].steps.size();
  }
  return steps > (flow.is_debug_build ? max_optimized_debug_steps : max_optimized_steps);
}

class Emitter {
 public:
  Emitter(const Flow& flow, const std::vector<Region>& regions, const SavedState& state,
          const Proof& proof, const Settings& settings)
      : flow_(flow),
        regions_(regions),
        state_(state),
        settings_(settings),
        is_huge_(is_huge(flow, regions)),
        code_(emit_regions(flow, regions, state, proof, settings.form, !is_huge_)) {}

  bool waits() const { return regions_.size() > 1; }
  bool schedules() const {
    return std::any_of(regions_.begin() + 1, regions_.end(), [&](const Region& region) {
      return flow_.blocks[region.waiter].wait != Wait::block;
    });
  }
  uint64_t state_offset() const { return team_bytes + round_up(flow_.needs.slot_bytes, 256); }
  uint64_t shared_offset() const {
    return round_up(state_offset() + state_.bytes + margin_bytes, 4096);
  }

  std::string run() {
    write_constants();
    out_ += interface_source;
    out_ += runtime::basics;
    out_ += runtime::integers;
    out_ += runtime::floats;
    if (settings_.form == Form::thread) {
      write_thread_kernel();
    } else {
      write_block_kernel();
    }
    return std::move(out_);
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    out_ += format_erased(pattern, fmt::make_format_args(args...));
    out_ += '\n';
  }

  void write_constants() {
    const Needs& needs = flow_.needs;
    const bool has_private_frame =
        settings_.form == Form::thread ||
        (!waits() && !flow_.exposes_frame && needs.local_bytes <= max_private_frame_bytes &&
         code_.functions.empty());
    const std::pair<const char*, uint64_t> constants[] = {
        {"SLOT_BYTES", needs.slot_bytes},
        {"STATIC_SHARED_BYTES", needs.shared_bytes},
        {"FRAME_BYTES", needs.local_bytes},
        {"FIXED_FRAME_BYTES", flow_.fixed_frame_bytes},
        {"USED_FRAME_BYTES", flow_.used_frame_bytes()},
        {"TEAM_BYTES", team_bytes},
        {"STATE_OFFSET", state_offset()},
        {"SHARED_OFFSET", shared_offset()},
        {"HAS_PRIVATE_FRAME", has_private_frame},
        {"EXPOSES_PARAMETERS", flow_.exposes_parameters},
        {"IS_HUGE", is_huge_},
        {"WAITS", waits()},
        {"SWEEPS", !schedules()},
        {"CAN_STOP", flow_.can_stop || schedules()},
        {"CHECKS", !flow_.sites.empty()},
        {"CHECKS_VIEWS", settings_.checks == Checks::views},
        {"RANGES", needs.range_count},
    };
    for (const auto& [name, value] : constants) line("#define {} {}UL", name, value);
  }

  void write_thread_kernel() {
    std::vector<Slot> slots = flow_.needs.parameters;
    for (const auto& variable : flow_.needs.variables) slots.push_back(variable.second);
    std::erase_if(slots, [](const Slot& slot) { return !slot.may_be_address(); });
    out_ += runtime::thread_form;
    line("kernel void {}(const struct Launch given, global uchar* memory",
         Translation::kernel_name);
    for (const Slot& slot : slots) line(", global uchar* buffer{}", slot.offset);
    // On PoCL, a write to a struct that was passed by value reaches the other work-items too.
    line(") {{ struct Launch launch = given;");
    for (const Slot& slot : slots) {
      line("launch.slots[{}] += (ulong)buffer{};", slot.offset / 8, slot.offset);
    }
    line("BEGIN_THREAD");
    out_ += code_.body;
    line("}}");
  }

  void write_block_kernel() {
    out_ += runtime::block_form;
    if (flow_.can_stop || flow_.prints || schedules()) out_ += runtime::reports;
    if (flow_.prints) out_ += runtime::printing;
    if (flow_.needs.uses_heap) out_ += runtime::heap;
    if (flow_.samples) out_ += runtime::textures;
    if (!flow_.sites.empty()) {
      write_sites();
      out_ += runtime::checks;
    }
    if (schedules()) write_scheduler();
    if (waits() && !schedules()) out_ += runtime::sweeper;
    if (!code_.functions.empty()) {
      line("{}{}{}", runtime::functions_start, code_.functions, runtime::functions_end);
    }
    line("#define KERNEL_NAME {}{}", Translation::kernel_name, runtime::block_kernel_start);
    out_ += code_.body;
    out_ += runtime::block_kernel_end;
  }

  void write_scheduler() {
    out_ += runtime::points;
    line("constant struct Point points[] = {{{{WAIT_NOTHING}},");
    for (size_t i = 1; i < regions_.size(); ++i) {
      const Block& waiter = flow_.blocks[regions_[i].waiter];
      line("{{WAIT_{}, EXCHANGE_{}, {}}},", wait_names[static_cast<size_t>(waiter.wait)],
           exchange_names[static_cast<size_t>(waiter.exchange)], waiter.place);
    }
    line("}};");
    // What the kernel never does need not be compiled.
    uint32_t waits_used = 0;
    uint32_t exchanges_used = 0;
    for (const BlockId id : flow_.order) {
      waits_used |= 1U << static_cast<uint32_t>(flow_.blocks[id].wait);
      exchanges_used |= 1U << static_cast<uint32_t>(flow_.blocks[id].exchange);
    }
    line("#define WAITS_USED {}\n#define EXCHANGES_USED {}", waits_used, exchanges_used);
    out_ += runtime::scheduler;
  }

  void write_sites() {
    line("constant struct Site sites[] = {{");
    for (const auto& [place, origin, offset, bytes, touch, cause, flags] : flow_.sites) {
      line("{{{}, {}, {}, {}, {}, {}, {}}},", place, origin, offset, bytes, touch, cause, flags);
    }
    line("}};");
  }

  const Flow& flow_;
  const std::vector<Region>& regions_;
  const SavedState& state_;
  const Settings& settings_;
  const bool is_huge_;
  const RegionCode code_;
  std::string out_;
};

}  // namespace

Translation emit(Flow flow, const std::vector<Region>& regions, const SavedState& state,
                 Proof proof, const Settings& settings) {
  Emitter emitter(flow, regions, state, proof, settings);
  Translation translation{.source = emitter.run(),
                          .shared_offset = emitter.shared_offset(),
                          .keeps_all_frames = emitter.waits()};
  translation.needs = std::move(flow.needs);
  translation.proof = std::move(proof);
  return translation;
}

}  // namespace kerna::ptx
