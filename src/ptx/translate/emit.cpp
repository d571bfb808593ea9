// Writes the OpenCL C: sizes and tables, the parts of the runtime that are used, and the regions.
#include <algorithm>
#include <utility>

#include "ptx/translate/checks.hpp"
#include "ptx/translate/interface.hpp"
#include "ptx/translate/passes.hpp"
#include "ptx/translate/runtime.hpp"
#include "ptx/translate/types.hpp"
#include "support/text.hpp"

namespace kerna::ptx {
namespace {

constexpr uint64_t team_bytes = 32 << 10;
constexpr uint64_t max_private_frame_bytes = 4096;
// LLVM takes minutes to optimise a function that is much longer.
constexpr size_t max_optimized_steps = 15'000;
constexpr size_t max_optimized_debug_steps = 3'000;  // -G asks for no speed.
// A GPU forgives an access a little outside shared memory.
constexpr uint64_t margin_bytes = 16 << 10;

constexpr const char* wait_names[] = {"NOTHING", "TURN",  "PERHAPS_SPIN", "LIKELY_SPIN",
                                      "LANES",   "BLOCK", "BARRIER",      "BARRIER_ARRIVE"};
constexpr const char* exchange_names[] = {"NOTHING", "SHUFFLE", "BALLOT", "MATCH",
                                          "SUM",     "MINIMUM", "OR",     "XOR"};

constexpr const char* vector_hints[] = {"disable", "enable", "assume_safety"};

// A dry run only computes the addresses, and notes whether one would fail its check.
enum class Copy : uint8_t { unchecked, checked, dry_run };

class Emitter {
 public:
  Emitter(const Flow& flow, const std::vector<Region>& regions, const SavedState& state,
          const Proof& proof, const Settings& settings)
      : flow_(flow),
        regions_(regions),
        state_(state),
        proof_(proof),
        settings_(settings),
        region_at_(flow.blocks.size()),
        declared_in_(flow.register_bits.size(), SIZE_MAX) {
    for (size_t i = 0; i < regions.size(); ++i) region_at_[regions[i].blocks[0]] = i;
  }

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
        (!waits() && !flow_.exposes_frame && needs.local_bytes <= max_private_frame_bytes);
    size_t steps = 0;
    for (const Region& region : regions_) {
      for (const BlockId id : region.blocks) steps += flow_.blocks[id].steps.size();
    }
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
        {"IS_HUGE",
         steps > (flow_.is_debug_build ? max_optimized_debug_steps : max_optimized_steps)},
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
    write_region(0, Copy::unchecked);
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
    line("#define KERNEL_NAME {}{}", Translation::kernel_name, runtime::block_kernel_start);
    for (size_t i = 0; i < regions_.size(); ++i) write_case(i);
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

  // No compiler makes vector code of a loop that a check may leave. So such a region is written
  // twice: unchecked, for the rows of threads whose accesses are known to be good, and checked.
  void write_case(size_t index) {
    const Region& region = regions_[index];
    const char* hint = vector_hints[static_cast<size_t>(region.vectors)];
    line("case {}: {{", index);
    if (!has_checks(flow_, region)) {
      write_loop(index, Copy::unchecked, hint);
      return line("break; }}");
    }
    const std::optional<Slice> slice =
        region.vectors == Vectors::none ? std::nullopt : slice_addresses(flow_, region);
    if (slice || (region.vectors != Vectors::none && (proof_.regions >> index & 1) != 0)) {
      line("uint misses = ~launch.header.proven_regions >> {} & 1;", index);
      if (slice) {
        line("if (misses) {{ misses = 0;");
        write_loop(index, Copy::dry_run, "enable", &*slice);
        line("}}");
      }
      line("if (!misses) {{");
      write_loop(index, Copy::unchecked, hint);
      line("break; }}");
    }
    write_loop(index, Copy::checked, "disable");
    line("break; }}");
  }

  void write_loop(size_t region, Copy copy, const char* hint, const Slice* slice = nullptr) {
    line("#pragma clang loop unroll(disable) interleave_count(1) vectorize({})", hint);
    line("for (int x = first_x; x < last_x; ++x) {{ BEGIN_THREAD");
    write_region(region, copy, slice);
    line("{} }}", copy == Copy::dry_run ? "" : "END_THREAD");
  }

  void write_sites() {
    line("constant struct Site sites[] = {{");
    for (const auto& [place, origin, offset, bytes, touch, cause, flags] : flow_.sites) {
      line("{{{}, {}, {}, {}, {}, {}, {}}},", place, origin, offset, bytes, touch, cause, flags);
    }
    line("}};");
  }

  std::string saved(Register id) const {
    return text("SAVED({}, {})", unsigned_name(flow_.register_bits[id]), state_.offsets[id]);
  }

  void declare(Register id) {
    if (std::exchange(declared_in_[id], copy_number_) == copy_number_) return;
    const uint32_t bits = flow_.register_bits[id];
    line("{} {} = 0;", bits == 1 ? "bool" : unsigned_name(bits), name_of(id));
  }

  void declare(const Step& step) {
    for (const Register id : step.reads) declare(id);
    for (const Register id : step.writes) declare(id);
  }

  void write_region(size_t region, Copy copy, const Slice* slice = nullptr) {
    ++copy_number_;
    const SavedState::Entry& entry = state_.entries[region];
    const std::vector<BlockId>& blocks = regions_[region].blocks;
    for (const Step* step : entry.repeats) declare(*step);
    for (const BlockId id : blocks) {
      const Block& block = flow_.blocks[id];
      for (const Step& step : block.steps) declare(step);
      if (block.next.size() > 1) declare(block.selector);
    }
    for (const Register id : entry.loads) line("{} = {};", name_of(id), saved(id));
    for (const Step* step : entry.repeats) line("{}", step->code);
    for (const BlockId id : blocks) {
      line("b{}_{}:;", copy_number_, id);
      slice ? write_slice(flow_.blocks[id], *slice) : write_steps(flow_.blocks[id], copy);
      write_exit(flow_.blocks[id]);
    }
    line("end{}:;", copy_number_);
  }

  void write_slice(const Block& block, const Slice& slice) {
    for (const Step& step : block.steps) {
      for (const Access& access : step.accesses) {
        if (access.check) line("misses |= {};", test_of(access, access.address.code));
      }
      if (slice.contains(&step)) line("{}", step.code);
    }
  }

  void write_steps(const Block& block, Copy copy) {
    std::vector<Register> to_save;
    for (const Step& step : block.steps) {
      line("{}", copy == Copy::checked ? checked_code(step) : step.code);
      for (const Register id : step.writes) {
        if (state_.offsets[id] != SavedState::unsaved) to_save.push_back(id);
      }
    }
    std::ranges::sort(to_save);
    to_save.erase(std::unique(to_save.begin(), to_save.end()), to_save.end());
    for (const Register id : to_save) line("{} = {};", saved(id), name_of(id));
  }

  void write_exit(const Block& block) {
    const auto go = [&](size_t index) {
      return text("goto b{}_{};", copy_number_, block.next[index]);
    };
    if (block.next.empty()) return line("goto end{};", copy_number_);
    if (block.wait != Wait::none) {
      return line("next = {}; goto end{};", region_at_[block.next[0]], copy_number_);
    }
    if (block.next.size() == 2) {
      line("if ({}) {}", name_of(block.selector), go(1));
    } else if (block.next.size() > 2) {
      line("switch ({}) {{", name_of(block.selector));
      for (size_t i = 1; i < block.next.size(); ++i) line("case {}: {}", i, go(i));
      line("}}");
    }
    line("{}", go(0));
  }

  const Flow& flow_;
  const std::vector<Region>& regions_;
  const SavedState& state_;
  const Proof& proof_;
  const Settings& settings_;
  std::vector<size_t> region_at_;
  std::vector<size_t> declared_in_;
  size_t copy_number_ = 0;  // labels are the function's, so each copy of a region numbers its own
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
