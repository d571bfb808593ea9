// Calls. OpenCL C has neither recursion nor pointers to functions, and a thread may wait inside any
// callee, so every call is inlined. A recursive one saves the registers and jumps back.
#include <algorithm>

#include "ptx/translate/lowering.hpp"

namespace kerna::ptx {
namespace {

constexpr size_t max_call_depth = 200;

std::vector<const Variable*> results_then_parameters(const Function& function) {
  std::vector<const Variable*> all;
  for (const Variable& result : function.results) all.push_back(&result);
  for (const Variable& parameter : function.parameters) all.push_back(&parameter);
  return all;
}

Operand named(const Variable& variable) { return {Operand::Kind::name, false, variable.name}; }

}  // namespace

struct Lowering::Call {
  const Operand& at(size_t index) const {
    return index < results.size() ? results[index] : arguments[index - results.size()];
  }

  std::span<const Operand> results;
  std::span<const Operand> arguments;
};

// call (results), callee, (arguments), prototype
void Lowering::call() {
  Call call;
  size_t next = 0;
  if (operand(next).kind == Operand::Kind::list) call.results = operand(next++).parts;
  const Operand& callee = operand(next++);
  if (next < operand_count() && operand(next).kind == Operand::Kind::list) {
    call.arguments = operand(next).parts;
  }
  if (find_register(callee.text)) return call_indirectly(call, callee);
  const Function* function = module_.function(callee.text);
  if (!function || function->is_kernel) refuse(text("{} is no device function", callee.text));
  call_function(call, *function);
}

void Lowering::call_indirectly(const Call& call, const Operand& pointer) {
  const auto fits = [&](const Function& function) {
    if (function.results.size() != call.results.size()) return false;
    if (function.parameters.size() != call.arguments.size()) return false;
    size_t index = 0;
    return std::ranges::all_of(results_then_parameters(function), [&](const Variable* declared) {
      const Symbol* symbol = find(call.at(index++).text);
      return !symbol || !symbol->variable || symbol->variable->bytes() == declared->bytes();
    });
  };
  const BlockId done = flow_.add_block();
  for (const Function* function : module_.addressed_functions()) {
    if (budget_-- == 0) refuse("it has too many indirect calls");
    if (!function->is_defined || !fits(*function)) continue;
    const Register is_it = add_register(1);
    emit("{} = {} == {};", write_register(is_it), read(pointer, u64),
         module_.address_of(*function));
    const BlockId other = flow_.add_block();
    const BlockId chosen = flow_.add_block();
    branch(is_it, {other, chosen}, chosen);
    call_function(call, *function);
    end_block({done}, other);
  }
  stop_if("true", "CAUSE_TARGET");
  end_block({}, done);
}

void Lowering::call_function(const Call& call, const Function& callee) {
  if (call.results.size() != callee.results.size() ||
      call.arguments.size() != callee.parameters.size()) {
    refuse(text("its arguments do not match those of {}", callee.name));
  }
  if (!callee.is_defined) return call_runtime(call, callee);
  const auto active = std::ranges::find(frames_, &callee, &Frame::function);
  if (active == frames_.end()) return inline_call(call, callee);

  require_block_form("run recursive functions");
  Recursion recursion{flow_.add_block(), flow_.add_block(), place(),
                      results_then_parameters(callee)};
  for (const Variable* declared : recursion.declared) {
    recursion.offsets.push_back(passed(call.at(recursion.offsets.size()), *declared).number);
  }
  end_block({recursion.call}, recursion.resume);
  active->recursions.push_back(std::move(recursion));
}

const Lowering::Symbol& Lowering::passed(const Operand& operand, const Variable& declared) {
  const Symbol* symbol = find(operand.text);
  if (!symbol || symbol->kind != Symbol::Kind::in_frame || declared.space == ".reg" ||
      symbol->variable->bytes() != declared.bytes()) {
    refuse(text("{} must be a .param variable of the size of {}", operand.text, declared.name));
  }
  return *symbol;
}

// The functions that the driver supplies.
void Lowering::call_runtime(const Call& call, const Function& callee) {
  const auto value = [&](size_t index, const char* type) {
    const uint64_t offset = passed(call.at(index), *results_then_parameters(callee)[index]).number;
    return memory_at(Space::local, type, text("{} + {}", read_register(frame_pointer_), offset));
  };
  step_.is_serial = true;
  if (callee.name == "vprintf" && call.results.size() == 1 && call.arguments.size() == 2) {
    require_block_form("print");
    flow_.prints = true;
    emit("{} = print(memory, launch.header.reports, {}, {});", value(0, "uint"), value(1, "ulong"),
         value(2, "ulong"));
  } else if (callee.name == "__assertfail" && call.results.empty() && call.arguments.size() == 5) {
    require_block_form("report a failed assertion");
    flow_.can_stop = true;
    emit("ASSERTION_FAILED({}, {}, {}, {});", place(), value(0, "ulong"), value(1, "ulong"),
         value(2, "uint"));
    end_thread();
  } else if (callee.name.starts_with("cuda") || callee.name.starts_with("__cuda")) {
    refuse(text("it calls {}, and launches from a kernel need an NVIDIA GPU", callee.name));
  } else {
    refuse(text("it calls {}, which the module does not define", callee.name));
  }
}

void Lowering::copy_in_frame(uint64_t to, uint64_t from, uint64_t bytes) {
  const std::string base = read_register(frame_pointer_);
  for (uint64_t done = 0; done < bytes;) {
    const uint32_t piece = bytes - done >= 8 ? 8 : bytes - done >= 4 ? 4 : 1;
    if (done != 0 && budget_-- == 0) refuse("its calls pass too much by value");
    const char* type = unsigned_name(8 * piece);
    emit("{} = {};", memory_at(Space::local, type, text("{} + {}", base, to + done)),
         memory_at(Space::local, type, text("{} + {}", base, from + done)));
    done += piece;
  }
  end_step();
}

void Lowering::inline_call(const Call& call, const Function& callee) {
  if (frames_.size() > max_call_depth) refuse(text("calls nest over {} deep", max_call_depth));
  const std::vector<const Variable*> declared = results_then_parameters(callee);
  const auto type_of = [&](const Variable& variable) {
    const std::optional<Type> parsed = parse_type(variable.type);
    if (!parsed) refuse(text("the type of {} is not supported", variable.name));
    return *parsed;
  };
  // What the caller passes, while its names are still in scope.
  std::vector<uint64_t> offsets(declared.size());
  std::vector<std::string> values(declared.size());
  for (size_t i = 0; i < declared.size(); ++i) {
    if (declared[i]->space != ".reg") {
      offsets[i] = passed(call.at(i), *declared[i]).number;
    } else if (i >= call.results.size()) {
      values[i] = read_bits(call.at(i), type_of(*declared[i]));
    }
  }

  const Frame& caller = frames_.back();
  Frame& frame = open_frame(callee);
  frame.call_source = caller.call_source.empty() ? caller.outermost_source : caller.call_source;
  emit("{} = 0;", write_register(frame.return_site));
  for (const Variable* variable : declared) declare(frame, *variable);
  for (size_t i = call.results.size(); i < declared.size(); ++i) {
    if (declared[i]->space == ".reg")
      write_bits(named(*declared[i]), type_of(*declared[i]), values[i]);
  }
  for (size_t i = call.results.size(); i < declared.size(); ++i) {
    if (declared[i]->space == ".reg") continue;
    copy_in_frame(find(declared[i]->name)->number, offsets[i], declared[i]->bytes());
  }
  lower_body(frame);
  if (!frame.recursions.empty()) finish_recursions(frame);

  for (size_t i = 0; i < call.results.size(); ++i) {
    if (declared[i]->space == ".reg") continue;
    copy_in_frame(offsets[i], find(declared[i]->name)->number, declared[i]->bytes());
  }
  for (size_t i = 0; i < call.results.size(); ++i) {
    if (declared[i]->space == ".reg")
      values[i] = read_bits(named(*declared[i]), type_of(*declared[i]));
  }
  frames_.pop_back();
  for (size_t i = 0; i < call.results.size(); ++i) {
    if (declared[i]->space == ".reg") write_bits(call.at(i), type_of(*declared[i]), values[i]);
  }
}

// Only now is it known which registers and how much of the frame the function uses.
void Lowering::finish_recursions(Frame& frame) {
  recurses_ = flow_.can_stop = true;
  const auto end_register = static_cast<Register>(flow_.register_bits.size());
  const uint64_t saved_at = round_up(flow_.needs.local_bytes, 8);
  const uint64_t saved_bytes = uint64_t{8} * (end_register - frame.first_register);
  const uint64_t shift = round_up(saved_at + saved_bytes - frame.start, 64);
  const auto move_registers = [&](bool is_saving) {
    if (saved_bytes / 8 >= budget_) refuse("its recursive calls save too many registers");
    budget_ -= saved_bytes / 8;
    for (Register id = frame.first_register; id < end_register; ++id) {
      const std::string slot =
          memory_at(Space::local, "ulong",
                    text("{} + {}", read_register(frame_pointer_),
                         saved_at + uint64_t{8} * (id - frame.first_register)));
      is_saving ? emit("{} = {};", slot, read_register(id))
                : emit("{} = {};", write_register(id), slot);
    }
    end_step();
  };
  const auto move_frame = [&](char sign) {
    read_register(frame_pointer_);
    emit("{} {}= {};", write_register(frame_pointer_), sign, shift);
    end_step();
  };

  std::vector<BlockId> returns{flow_.add_block()};
  for (size_t i = 0; i < frame.recursions.size(); ++i) returns.push_back(flow_.add_block());
  branch(frame.return_site, returns, std::nullopt);
  const size_t result_count = frame.function->results.size();
  for (size_t site = 1; site < returns.size(); ++site) {
    const Recursion& recursion = frame.recursions[site - 1];
    const auto inner = [&](size_t i) { return find(recursion.declared[i]->name)->number + shift; };
    block_ = recursion.call;
    step_.is_serial = true;
    emit("if ({} + {} + FIXED_FRAME_BYTES > FRAME_BYTES) STOP(CAUSE_STACK, {}, 0, 0, 0);",
         read_register(frame_pointer_), shift, recursion.place);
    move_registers(true);
    for (size_t i = result_count; i < recursion.declared.size(); ++i) {
      copy_in_frame(inner(i), recursion.offsets[i], recursion.declared[i]->bytes());
    }
    emit("{} = {};", write_register(frame.return_site), site);
    move_frame('+');
    end_block({frame.entry}, returns[site]);

    move_frame('-');
    move_registers(false);
    for (size_t i = 0; i < result_count; ++i) {
      copy_in_frame(recursion.offsets[i], inner(i), recursion.declared[i]->bytes());
    }
    end_block({recursion.resume});
  }
  block_ = returns[0];
}

}  // namespace kerna::ptx
