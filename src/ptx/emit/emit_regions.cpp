#include "ptx/emit/emit_regions.hpp"

#include <algorithm>
#include <utility>

#include "ptx/emit/emit_steps.hpp"
#include "ptx/lower/types.hpp"
#include "ptx/passes/checks.hpp"
#include "ptx/passes/parts.hpp"

namespace kerna::ptx {
namespace {

// The most that one function takes, of a whole kernel and of a region.
constexpr size_t max_kernel_weight = 384;
constexpr size_t max_region_weight = 256;

constexpr const char* vector_hints[] = {"disable", "enable", "assume_safety"};

// A dry run only computes the addresses, and notes whether one would fail its check.
enum class Copy : uint8_t { unchecked, checked, dry_run };

class RegionWriter {
 public:
  RegionWriter(const Flow& flow, const std::vector<Region>& regions, const SavedState& state,
               const Proof& proof, Form form)
      : flow_(flow),
        regions_(regions),
        state_(state),
        proof_(proof),
        form_(form),
        region_at_(flow.blocks.size()),
        declared_in_(flow.register_bits.size(), SIZE_MAX) {
    for (size_t i = 0; i < regions.size(); ++i) region_at_[regions[i].blocks[0]] = i;
  }

  GeneratedCode write_thread() {
    write_blocks(0, regions_[0].blocks, Copy::unchecked);
    return {.regions = std::move(out_)};
  }

  GeneratedCode write_cases() {
    size_t weight = 0;
    for (const Region& region : regions_) weight += weigh(flow_, region, true);
    has_functions_ = weight > max_kernel_weight;
    for (size_t i = 0; i < regions_.size(); ++i) {
      line("case {}:", i);
      if (has_functions_) {
        write_function([&] {
          line("REGION_FUNCTION(region{}) {{ BEGIN_REGION", i);
          write_row(i);
          line("END_REGION }}");
        });
        line("CALL_REGION(region{})", i);
      } else {
        write_row(i);
      }
      line("break;");
    }
    return {.functions = std::move(functions_), .regions = std::move(out_)};
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    out_ += format_erased(pattern, fmt::make_format_args(args...));
    out_ += '\n';
  }

  void write_function(const auto& write) {
    std::string caller = std::exchange(out_, {});
    write();
    functions_ += std::exchange(out_, std::move(caller));
  }

  // No compiler makes vector code of a loop that a check may leave. So such a region is written
  // twice: unchecked, for the rows of threads whose accesses are known to be good, and checked.
  void write_row(size_t index) {
    const Region& region = regions_[index];
    const char* hint = vector_hints[static_cast<size_t>(region.vectors)];
    if (!has_checks(flow_, region)) return write_loop(index, Copy::unchecked, hint);
    if (region.vectors == Vectors::none) return write_loop(index, Copy::checked, "disable");
    const std::optional<Slice> slice = slice_addresses(flow_, region);
    if (!slice && (proof_.regions >> index & 1) == 0)
      return write_loop(index, Copy::checked, "disable");
    line("{{ uint misses = ~launch.header.proven_regions >> {} & 1;", index);
    if (slice) {
      line("if (misses) {{ misses = 0;");
      slice_ = &*slice;
      write_loop(index, Copy::dry_run, "enable");
      line("}}");
    }
    line("if (!misses) {{");
    write_loop(index, Copy::unchecked, hint);
    line("}} else {{");
    write_loop(index, Copy::checked, "disable");
    line("}} }}");
  }

  void write_loop(size_t index, Copy copy, const char* hint) {
    const Region& region = regions_[index];
    line("#pragma clang loop unroll(disable) interleave_count(1) vectorize({})", hint);
    line("for (int x = first_x; x < last_x; ++x) {{ BEGIN_THREAD");
    const bool is_serial = copy == Copy::checked || region.vectors == Vectors::none;
    if (has_functions_ && is_serial && weigh(flow_, region, true) > max_region_weight) {
      write_parts(index, copy);
    } else {
      write_blocks(index, region.blocks, copy);
    }
    line("{} }}", copy == Copy::dry_run ? "" : "END_THREAD");
  }

  // Each part returns the block to go on from.
  void write_parts(size_t index, Copy copy) {
    partition_ = partition(flow_, regions_[index], state_.entries[index]);
    line("ulong kept[{}] = {{0}};", partition_.kept.size() + 1);
    line("for (uint to = {};;) {{ switch (to) {{", regions_[index].blocks[0]);
    for (const Part& part : partition_.parts) {
      const std::string name = text("part{}_{}", index, part.blocks[0]);
      write_function([&] {
        line("PART_FUNCTION({}) {{ BEGIN_PART", name);
        write_blocks(index, part.blocks, copy, part.entries);
        line("END_PART }}");
      });
      for (const BlockId id : part.entries) line("case {}:", id);
      line("CALL_PART({})", name);
    }
    line("}} LEAVE_PARTS }}");
    partition_ = {};
  }

  std::string saved(Register id) const {
    return text("SAVED({}, {})", unsigned_name(flow_.register_bits[id]), state_.offsets[id]);
  }

  std::string kept(Register id) const {
    const auto found = partition_.kept.find(id);
    return found == partition_.kept.end() ? "0" : text("kept[{}]", found->second);
  }

  void declare(Register id) {
    if (std::exchange(declared_in_[id], copy_number_) == copy_number_) return;
    const uint32_t bits = flow_.register_bits[id];
    line("{} {} = {};", bits == 1 ? "bool" : unsigned_name(bits), name_of(id), kept(id));
  }

  void declare(const Step& step) {
    if (step.uses_saved_state()) return;
    for (const Register id : step.reads) declare(id);
    for (const Register id : step.writes) declare(id);
  }

  void write_blocks(size_t region, const std::vector<BlockId>& blocks, Copy copy,
                    const std::vector<BlockId>& entries = {}) {
    ++copy_number_;
    const SavedState::Entry& entry = state_.entries[region];
    const bool pins_integers = copy == Copy::unchecked && blocks.size() > 1 &&
                               regions_[region].vectors == Vectors::compared;
    const bool is_first = blocks[0] == regions_[region].blocks[0];
    if (is_first) {
      for (const Register id : entry.loads) declare(id);
      for (const Step* step : entry.repeats) declare(*step);
    }
    for (const BlockId id : blocks) {
      const Block& block = flow_.blocks[id];
      for (const Step& step : block.steps) declare(step);
      if (block.next.size() > 1) declare(block.selector);
    }
    for (const BlockId id : entries) {
      if (id != blocks[0]) line("if (from == {1}) goto b{0}_{1};", copy_number_, id);
    }
    if (is_first) write_entry(entry);
    for (const BlockId id : blocks) {
      line("b{}_{}:;", copy_number_, id);
      copy == Copy::dry_run ? write_slice(flow_.blocks[id])
                            : write_steps(flow_.blocks[id], copy, pins_integers);
      write_exit(id);
    }
    line("end{}:;", copy_number_);
  }

  void write_entry(const SavedState::Entry& entry) {
    for (const Register id : entry.loads) {
      line("{} = {};", name_of(id), saved(id));
      keep(id);
    }
    for (const Step* step : entry.repeats) {
      line("{}", emit_step(*step, form_, false));
      for (const Register id : step->writes) keep(id);
    }
  }

  void keep(Register id) {
    if (partition_.kept.contains(id)) line("{} = {};", kept(id), name_of(id));
  }

  void write_slice(const Block& block) {
    for (const Step& step : block.steps) {
      for (const MemoryAccess& access : step.accesses) {
        if (access.check)
          line("misses |= {};", test_of(access, *access.check, access.address.code));
      }
      if (slice_->contains(&step)) line("{}", emit_step(step, form_, false));
    }
  }

  // Where it has compared addresses, LLVM 15 merges two masked accesses of one address across a
  // store, and aborts if it has made one of them a float's. Through a zero that it cannot see, all
  // stay accesses of integers.
  void pin_integers(const Step& step, const std::vector<Register>& registers) {
    const Address& address = step.accesses.at(0).address;
    if (address.space == Space::parameter) return;
    for (const Register id : registers) {
      if (id != address.base())
        line("{} ^= launch.header.dynamic_shared_bytes >> 31;", name_of(id));
    }
  }

  void write_steps(const Block& block, Copy copy, bool pins_integers) {
    std::vector<Register> written;
    for (const Step& step : block.steps) {
      if (step.uses_saved_state()) continue;
      if (pins_integers && std::holds_alternative<Store>(step.operation))
        pin_integers(step, step.reads);
      line("{}", emit_step(step, form_, copy == Copy::checked));
      if (pins_integers && std::holds_alternative<Load>(step.operation))
        pin_integers(step, step.writes);
      written.insert(written.end(), step.writes.begin(), step.writes.end());
    }
    std::ranges::sort(written);
    written.erase(std::unique(written.begin(), written.end()), written.end());
    for (const Register id : written) {
      if (state_.offsets[id] != SavedState::unsaved) line("{} = {};", saved(id), name_of(id));
      keep(id);
    }
  }

  void write_exit(BlockId id) {
    const Block& block = flow_.blocks[id];
    const auto go = [&](size_t index) {
      const BlockId next = block.next[index];
      const bool leaves =
          !partition_.parts.empty() && partition_.part_of.at(next) != partition_.part_of.at(id);
      return leaves ? text("return {};", next) : text("goto b{}_{};", copy_number_, next);
    };
    if (block.next.empty()) return line("goto end{};", copy_number_);
    if (block.wait != WAIT_NONE) {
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
  const Form form_;
  std::vector<size_t> region_at_;
  std::vector<size_t> declared_in_;
  size_t copy_number_ = 0;  // labels are the function's, so each copy of a region numbers its own
  bool has_functions_ = false;
  const Slice* slice_ = nullptr;  // during a dry run
  Partition partition_;           // while parts are written
  std::string functions_;
  std::string out_;
};

}  // namespace

GeneratedCode emit_regions(const Flow& flow, const std::vector<Region>& regions,
                           const SavedState& state, const Proof& proof, Form form) {
  RegionWriter writer(flow, regions, state, proof, form);
  return form == Form::thread ? writer.write_thread() : writer.write_cases();
}

}  // namespace kerna::ptx
