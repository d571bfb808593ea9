// Writes the constants and tables that go with the regions.
#include "ptx/emit/emit.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "ptx/emit/emit_regions.hpp"
#include "ptx/interface.h"
#include "ptx/limits.hpp"
#include "support/text.hpp"

namespace kerna::ptx {
namespace {

constexpr uint64_t team_bytes = 32 << 10;
constexpr uint64_t max_private_frame_bytes = 4096;
// A GPU forgives an access a little outside shared memory.
constexpr uint64_t margin_bytes = 16 << 10;

bool is_huge(const Flow& flow, const std::vector<Region>& regions) {
  size_t steps = 0;
  size_t exchanges = 0;
  for (const Region& region : regions) {
    for (const BlockId id : region.blocks) {
      for (const Step& step : flow.blocks[id].steps)
        ++(step.uses_saved_state() ? exchanges : steps);
    }
  }
  return steps > (flow.is_debug_build ? max_optimized_debug_steps : max_optimized_steps) ||
         exchanges > max_optimized_exchanges;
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
        code_(emit_regions(flow, regions, state, proof, settings.form)) {}

  bool waits() const { return regions_.size() > 1; }
  bool schedules() const {
    return std::any_of(regions_.begin() + 1, regions_.end(), [&](const Region& region) {
      return flow_.blocks[region.waiter].wait != WAIT_BLOCK;
    });
  }
  bool spins() const {
    return std::any_of(regions_.begin() + 1, regions_.end(), [&](const Region& region) {
      const Wait wait = flow_.blocks[region.waiter].wait;
      return wait == WAIT_PERHAPS_SPIN || wait == WAIT_LIKELY_SPIN;
    });
  }
  uint64_t state_offset() const { return team_bytes + round_up(flow_.needs.slot_bytes, 256); }
  uint64_t shared_offset() const {
    return round_up(state_offset() + state_.bytes + margin_bytes, 4096);
  }

  GeneratedCode run() {
    write_constants();
    if (settings_.form == Form::thread) write_buffers();
    if (schedules()) write_points();
    write_sites();
    return std::move(code_);
  }

 private:
  void define(std::string_view name, std::string_view value) {
    code_.constants += text("#define {} {}\n", name, value);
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
        {"SPINS", spins()},
        {"FINDS_GRID", flow_.finds_grid},
        {"CAN_STOP", flow_.can_stop || schedules()},
        {"CHECKS", !flow_.sites.empty()},
        {"CHECKS_VIEWS", settings_.checks == Checks::views},
        {"FINDS_RACES", settings_.finds_races},
        {"RANGES", needs.range_count},
        {"PRINTS", flow_.prints},
        {"USES_HEAP", needs.uses_heap},
        {"SAMPLES", flow_.samples},
        {"HAS_FUNCTIONS", !code_.functions.empty()},
    };
    for (const auto& [name, value] : constants) define(name, text("{}UL", value));
    define("KERNEL_NAME", Translation::kernel_name);
  }

  void write_buffers() {
    std::vector<Slot> slots = flow_.needs.parameters;
    for (const auto& variable : flow_.needs.variables) slots.push_back(variable.second);
    std::string list;
    for (const Slot& slot : slots) {
      if (slot.may_be_address()) list += text("X({}) ", slot.offset);
    }
    define("EACH_BUFFER(X)", list);
  }

  void write_matrix_operation(const MatrixOperation& operation) {
    const auto& [kind, a, b, c, d, mode, tile_count, depth, steps, tiles] = operation;
    std::vector<uint64_t> fields{kind, a, b, c, d, mode, tile_count, depth, steps};
    for (const MatrixTile& tile : tiles) {
      for (const auto registers :
           std::initializer_list<std::span<const uint>>{tile.a, tile.b, tile.c, tile.d}) {
        // A place that is not used holds 0, which is no operand's number.
        for (const Register id : registers) fields.push_back(id == 0 ? 0 : state_.offsets[id]);
      }
    }
    code_.matrices += text("{{{}}},\n", join(fields));
  }

  void write_points() {
    code_.points = "{WAIT_NONE},\n";
    uint32_t matrices = 0;
    uint32_t kinds_used = 0;
    uint32_t elements_used = 0;
    for (size_t i = 1; i < regions_.size(); ++i) {
      const Block& waiter = flow_.blocks[regions_[i].waiter];
      const uint32_t first = matrices;
      for (const Step& step : waiter.steps) {
        if (!step.uses_saved_state()) continue;
        const MatrixOperation& operation = *std::get<MatrixExchange>(step.operation).operation;
        write_matrix_operation(operation);
        ++matrices;
        kinds_used |= 1U << operation.kind;
        if (operation.kind != MATRIX_PRODUCT) continue;
        for (const uint element : {operation.a, operation.b, operation.c, operation.d})
          elements_used |= 1U << element;
      }
      code_.points += text("{{{}, {}, {}, {}, {}}},\n", static_cast<int>(waiter.wait),
                           static_cast<int>(waiter.exchange), waiter.place, first, matrices);
    }
    define("MATRIX_KINDS_USED", std::to_string(kinds_used));
    define("ELEMENTS_USED", std::to_string(elements_used));
    uint32_t waits_used = 0;
    uint32_t exchanges_used = 0;
    for (const BlockId id : flow_.order) {
      waits_used |= 1U << flow_.blocks[id].wait;
      exchanges_used |= 1U << flow_.blocks[id].exchange;
    }
    define("WAITS_USED", std::to_string(waits_used));
    define("EXCHANGES_USED", std::to_string(exchanges_used));
  }

  void write_sites() {
    for (const auto& [place, origin, offset, bytes, touch, cause, flags] : flow_.sites) {
      code_.sites += text("{{{}, {}, {}, {}, {}, {}, {}}},\n", place, origin, offset, bytes, touch,
                          cause, flags);
    }
  }

  const Flow& flow_;
  const std::vector<Region>& regions_;
  const SavedState& state_;
  const Settings& settings_;
  const bool is_huge_;
  GeneratedCode code_;
};

}  // namespace

Translation emit(Flow flow, const std::vector<Region>& regions, const SavedState& state,
                 Proof proof, const Settings& settings) {
  Emitter emitter(flow, regions, state, proof, settings);
  Translation translation{.code = emitter.run(),
                          .shared_offset = emitter.shared_offset(),
                          .keeps_all_frames = emitter.waits(),
                          .spins = emitter.spins()};
  translation.needs = std::move(flow.needs);
  translation.proof = std::move(proof);
  return translation;
}

}  // namespace kerna::ptx
