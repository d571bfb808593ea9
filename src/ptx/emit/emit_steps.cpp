#include "ptx/emit/emit_steps.hpp"

#include <utility>

namespace kerna::ptx {
namespace {

// The lvalue of `type` ("uint", "uint2") at an address.
std::string memory_at(Space space, std::string_view type, std::string_view address,
                      bool is_volatile = false) {
  constexpr const char* macros[] = {"GLOBAL", "GLOBAL", "SHARED", "LOCAL", "PARAMETER"};
  return text("{}({}any_{}, {})", macros[static_cast<size_t>(space)],
              is_volatile ? "volatile " : "", type, address);
}

std::string vector_name(Type type, size_t count) {
  return unsigned_name(type.bits) + (count == 1 ? "" : std::to_string(count));
}

std::string element_address(Type type, size_t index) {
  return index == 0 ? "at" : text("at + {}", index * type.bytes());
}

std::string frame_slot(Register frame_pointer, uint64_t offset, std::string_view type = "ulong") {
  return memory_at(Space::local, type, text("{} + {}", name_of(frame_pointer), offset));
}

// The update's formula, for the variables `old`, `b` and `c`.
std::string updated_bits(const AtomicUpdate& update, std::string_view flush) {
  const Type type = update.type;
  std::string lanes[2];
  for (uint32_t lane = 0; lane < type.lanes; ++lane) {
    std::string value;
    for (size_t i = 0; i < update.formula.size(); ++i) {
      if (update.formula[i] != '$') {
        value += update.formula[i];
        continue;
      }
      constexpr const char* names[] = {"old", "b", "c"};
      const std::string bits =
          text("({} >> {})", names[update.formula[++i] - '1'], lane * type.bits);
      value += text("{}({})", flush, value_of(type.lane(), bits));
    }
    lanes[lane] = bits_of(type.lane(), text("{}({})", flush, value));
  }
  return type.lanes == 1 ? lanes[0] : text("PAIR16({}, {})", lanes[0], lanes[1]);
}

// What the access's address has added to an offset in its space.
const char* start_of_space(const MemoryAccess& access, const Origin& bounds) {
  constexpr const char* starts[] = {"", "", "(ulong)shared", "(ulong)frame", "(ulong)parameters"};
  return access.space() == Space::generic ? starts[static_cast<size_t>(bounds.space)] : "0";
}

// The first byte that the check's quick test allows, and how many follow.
std::string bounds_code(const MemoryAccess& access, const Check& check) {
  if (!check.bounds)
    return text("KNOWN_BOUNDS({}, {})", check.site, access.space() == Space::generic);
  const Origin& bounds = *check.bounds;
  if (bounds.space == Space::global) return text("RANGE_BOUNDS({})", bounds.number);
  return text("{} + {}UL, {}UL{}", start_of_space(access, bounds), bounds.number, bounds.bytes,
              bounds.is_dynamic ? " + launch.header.dynamic_shared_bytes" : "");
}

class StepWriter {
 public:
  StepWriter(const Step& step, Form form, bool is_checked)
      : step_(step), form_(form), is_checked_(is_checked), out_(step.arithmetic) {}

  std::string run() {
    std::visit([this](const auto& operation) { write(operation); }, step_.operation);
    return std::move(out_);
  }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> pattern, Args&&... args) {
    out_ += format_erased(pattern, fmt::make_format_args(args...));
  }

  void assign(const Result& result, Type type, const std::string& value) {
    if (result) put("{} = {};", name_of(*result), bits_of(type, value));
  }

  void write_checks(const MemoryAccess& access, std::string_view address) {
    if (is_checked_ && access.check) write_check(access, *access.check, address);
    if (!access.probe) return;
    const Space space = access.space();
    put("PROBE({}, {}({}));", *access.probe,
        space == Space::shared  ? "shared + "
        : space == Space::local ? "frame + "
                                : "",
        address);
  }

  void write_check(const MemoryAccess& access, const Check& check, std::string_view address) {
    const std::string common =
        text("{}, {}, {}", test_of(access, check, address), check.site, address);
    if (check.bounds && check.bounds->space != Space::global) {
      put("CHECK_WITHIN({}, {});", common, bounds_code(access, check));
    } else {
      put("CHECK_ANYWHERE({});", common);
    }
  }

  // Opens a brace, within which `at` is the address of the step's one access.
  const MemoryAccess& begin_access() {
    const MemoryAccess& access = step_.accesses.at(0);
    put("{{ const ulong at = {};", access.address.code);
    write_checks(access, "at");
    return access;
  }

  void write(std::monostate) {}
  void write(const MatrixExchange&) {}

  void write(const Load& load) {
    const MemoryAccess& access = begin_access();
    const size_t count = load.results.size();
    if (load.is_watched) {
      const std::string name = vector_name(load.type, count);
      put("const {} all = {};", name, memory_at(access.space(), name, "at", true));
    }
    for (size_t i = 0; i < count; ++i) {
      assign(load.results[i], load.type,
             !load.is_watched ? memory_at(access.space(), unsigned_name(load.type.bits),
                                          element_address(load.type, i))
             : count == 1     ? "all"
                              : text("all.s{}", i));
    }
    if (access.order == Order::acquire) put("FENCE;");
    put("}}");
  }

  void write(const Store& store) {
    const MemoryAccess& access = begin_access();
    std::vector<std::string> values;
    values.reserve(store.values.size());
    for (const Expression& value : store.values) values.push_back(bits_of(store.type, value));
    if (access.order == Order::release) put("FENCE;");
    if (store.is_watched) {
      const std::string name = vector_name(store.type, values.size());
      put("{} = ({})({});", memory_at(access.space(), name, "at", true), name, join(values));
    } else {
      for (size_t i = 0; i < values.size(); ++i) {
        put("{} = {};",
            memory_at(access.space(), unsigned_name(store.type.bits),
                      element_address(store.type, i)),
            values[i]);
      }
    }
    put("}}");
  }

  void write(const AtomicUpdate& update) {
    const Space space = begin_access().space();
    const uint32_t bits = 8 * update.type.bytes();
    const char* name = unsigned_name(bits);
    for (size_t i = 0; i < update.operands.size(); ++i)
      put("const {} b{} = {};", name, i, update.operands[i]);
    put("{} old, b, c = {};", name, update.replacement);
    if (form_ == Form::block && space != Space::shared) put("NOTE_UPDATE(at);");

    // A GPU's atomic sum of float32 flushes subnormal numbers, but only in global memory.
    std::string updated = updated_bits(update, "");
    if (update.type == f32 && space != Space::shared) {
      updated = text("{} ? {} : {}", space == Space::generic ? "IS_SHARED(at)" : "false", updated,
                     updated_bits(update, "flush_f32"));
    }
    for (size_t i = 0; i < update.operands.size(); ++i) {
      const std::string cell =
          memory_at(space, name, element_address(update.type, i), space != Space::shared);
      put("b = b{};", i);
      if (space == Space::shared) {
        put("old = {0}; {0} = {1};", cell, updated);  // One work-item runs the whole block.
      } else if (update.is_integer_sum) {
        put("old = {}(&{}, b);", bits == 32 ? "atomic_add" : "atom_add", cell);
      } else {
        put("do old = {}; while (!replace{}(&{}, old, {}));", cell, bits, cell, updated);
      }
      if (!update.results.empty()) assign(update.results[i], update.type.as_bits(), "old");
    }
    put("}}");
  }

  void write(const BarrierUpdate& update) {
    const std::string cell = memory_at(begin_access().space(), "ulong", "at");
    put("ulong word = {0}; const ulong b = {1}, d = {2}; {0} = word;", cell, update.operand,
        update.formula);
    assign(update.result, update.type, "d");
    put("}}");
  }

  // Done at once, which no correct program can tell.
  void write(const AsyncCopy& copy) {
    const MemoryAccess& to = step_.accesses.at(0);
    const MemoryAccess& from = step_.accesses.at(1);
    put("{{ const ulong to = {}, from = {}, count = {};", to.address.code, from.address.code,
        copy.count);
    write_checks(to, "to");
    if (!copy.is_partial) {
      write_checks(from, "from");
      for (uint32_t i = 0; i < to.bytes; i += 4) {
        put("{} = {};", memory_at(Space::shared, "uint", text("to + {}", i)),
            memory_at(Space::global, "uint", text("from + {}", i)));
      }
      return put("}}");
    }
    put("for (uint i = 0; i < {}; ++i) {{ uchar byte = 0; if (i < count) {{", to.bytes);
    write_checks(from, "(from + i)");
    put("byte = {}; }} {} = byte; }} }}", memory_at(Space::global, "uchar", "from + i"),
        memory_at(Space::shared, "uchar", "to + i"));
  }

  void write(FrameCopy) {
    const auto cell = [](const MemoryAccess& access) {
      return memory_at(Space::local, unsigned_name(8 * access.bytes), access.address.code);
    };
    for (size_t i = 0; i < step_.accesses.size(); i += 2) {
      write_checks(step_.accesses[i + 1], step_.accesses[i + 1].address.code);
      put("{} = {};", cell(step_.accesses[i + 1]), cell(step_.accesses[i]));
    }
  }

  void write(const Spill& spill) {
    for (size_t i = 0; i < spill.registers.size(); ++i) {
      const std::string slot = frame_slot(spill.frame_pointer, spill.offset + 8 * i);
      const std::string name = name_of(spill.registers[i]);
      put("{} = {};", spill.is_saving ? slot : name, spill.is_saving ? name : slot);
    }
  }

  void write(const RuntimeCall& call) {
    const auto slot = [&](size_t index, std::string_view type = "ulong") {
      return frame_slot(call.frame_pointer, call.offsets[index], type);
    };
    switch (call.kind) {
      case RuntimeCall::Kind::print:
        return put("{} = print(memory, launch.header.reports, {}, {});", slot(0, "uint"), slot(1),
                   slot(2));
      case RuntimeCall::Kind::fail_assertion:
        return put("ASSERTION_FAILED({}, {}, {}, {});", call.place, slot(0), slot(1),
                   slot(2, "uint"));
      case RuntimeCall::Kind::allocate: return put("{} = ALLOCATE({});", slot(0), slot(1));
      case RuntimeCall::Kind::release:
        return put("if (!release(HEAP, {})) STOP(CAUSE_FREE, {});", slot(0), call.place);
      case RuntimeCall::Kind::cuda_allocate:  // 2 is cudaErrorMemoryAllocation.
        return put("RENEW({1}, 8); {0} = (GLOBAL(any_ulong, {1}) = ALLOCATE({2})) ? 0 : 2;",
                   slot(0, "uint"), slot(1), slot(2));
      case RuntimeCall::Kind::cuda_release:
        return put("if (!release(HEAP, {})) STOP(CAUSE_FREE, {}); {} = 0;", slot(1), call.place,
                   slot(0, "uint"));
    }
  }

  // In the block form, a block's threads are one work-item.
  void write(Fence fence) {
    if (fence.probe) put("PROBE({}, 0);", *fence.probe);
    if (fence.scope != Scope::block || form_ == Form::thread) put("FENCE;");
  }

  void write(const BarrierArrival& arrival) {
    put("DETAIL = {} & 15; MASK = {}; OFFER = {};", arrival.barrier, arrival.thread_count,
        arrival.vote);
  }

  void write(const WarpArrival& arrival) {
    if (!arrival.value.empty()) put("OFFER = {};", arrival.value);
    if (!arrival.detail.empty()) put("DETAIL = {};", arrival.detail);
    if (!arrival.mask.empty()) put("MASK = {};", arrival.mask);
  }

  const Step& step_;
  const Form form_;
  const bool is_checked_;
  std::string out_;
};

}  // namespace

std::string emit_step(const Step& step, Form form, bool is_checked) {
  return StepWriter(step, form, is_checked).run();
}

std::string test_of(const MemoryAccess& access, const Check& check, std::string_view address) {
  // Where 32 bits cannot wrap back into bounds they will do, and a vector holds twice as many.
  const bool is_short = access.address.is_narrow && access.address.base() &&
                        access.address.term.offset + (1U << 30) < 1U << 31;
  return text("MISSES({}, {} + {}L, {}, {}UL, {})", is_short ? "uint" : "ulong", address, check.low,
              access.bytes, check.reach, bounds_code(access, check));
}

}  // namespace kerna::ptx
