// Calls. OpenCL C has neither recursion nor pointers to functions, and a thread may wait inside any
// callee, so every call is inlined. A recursive one saves the registers and jumps back.
// Calls through pointers go by way of one dispatcher for each signature, so that those within its
// targets are recursive ones, and n virtual functions are inlined once each and not n! times.
#include <algorithm>

#include "ptx/lower/liveness.hpp"
#include "ptx/lower/lowering.hpp"

namespace kerna::ptx {
namespace {

std::vector<const Variable*> results_then_parameters(const Function& function) {
  std::vector<const Variable*> all;
  for (const Variable& result : function.results) all.push_back(&result);
  for (const Variable& parameter : function.parameters) all.push_back(&parameter);
  return all;
}

constexpr uint64_t in_register = uint64_t{1} << 63;

// The count of results, then the size of each result and parameter.
std::vector<uint64_t> shape_of(const Function& function) {
  std::vector<uint64_t> shape{function.results.size()};
  for (const Variable* variable : results_then_parameters(function)) {
    shape.push_back(variable->bytes() | (variable->space == ".reg" ? in_register : 0));
  }
  return shape;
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
  if (dispatchers_.empty()) {
    for (const Function* function : module_.addressed_functions()) {
      Dispatcher& dispatcher = dispatchers_[shape_of(*function)];
      if (dispatcher.targets.empty()) {
        dispatcher.function = {.name = "the function that it points to",
                               .results = function->results,
                               .parameters = function->parameters};
      }
      dispatcher.targets.push_back(function);
    }
  }
  std::vector<uint64_t> shape{call.results.size()};
  for (size_t i = 0; i < call.results.size() + call.arguments.size(); ++i) {
    const Symbol* symbol = find(call.at(i).text);
    if (symbol && symbol->kind == Symbol::Kind::in_frame) {
      shape.push_back(symbol->variable->bytes());
    } else {
      shape.push_back(flow_.register_bits[register_for(call.at(i), {})] / 8 | in_register);
    }
  }
  const auto found = dispatchers_.find(shape);
  if (found == dispatchers_.end()) {
    stop_if("true", "CAUSE_TARGET");
    return end_thread();
  }
  emit("{} = {};", write_register(callee_), read(pointer, u64));
  end_step();
  enter(call, found->second.function);
}

void Lowering::dispatch(const Frame& frame) {
  std::vector<Operand> results;
  std::vector<Operand> arguments;
  for (const Variable& result : frame.function->results) results.push_back(named(result));
  for (const Variable& parameter : frame.function->parameters)
    arguments.push_back(named(parameter));
  for (const Function* target : dispatchers_.at(shape_of(*frame.function)).targets) {
    const Register is_it = add_register(1);
    emit("{} = {} == {};", write_register(is_it), read_register(callee_),
         module_.address_of(*target));
    const BlockId other = flow_.add_block();
    const BlockId chosen = flow_.add_block();
    branch(is_it, {other, chosen}, chosen);
    enter({results, arguments}, *target);
    end_block({frame.exit}, other);
  }
  stop_if("true", "CAUSE_TARGET");
  end_thread();
}

void Lowering::call_function(const Call& call, const Function& callee) {
  if (call.results.size() != callee.results.size() ||
      call.arguments.size() != callee.parameters.size()) {
    refuse(text("its arguments do not match those of {}", callee.name));
  }
  callee.is_defined ? enter(call, callee) : call_runtime(call, callee);
}

void Lowering::enter(const Call& call, const Function& callee) {
  const auto active = std::ranges::find(frames_, &callee, &Frame::function);
  if (active == frames_.end()) return inline_call(call, callee);

  require_block_form("run recursive functions");
  Recursion recursion{flow_.add_block(), flow_.add_block(), place(), frames_.back().end,
                      results_then_parameters(callee)};
  for (const Variable* declared : recursion.declared) {
    recursion.offsets.push_back(passed(call.at(recursion.offsets.size()), *declared).number);
  }
  end_block({recursion.call}, recursion.resume);
  flow_.blocks[recursion.call].next = {recursion.resume};  // until it is known what lives across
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
  using enum RuntimeCall::Kind;
  const auto add_call = [&](RuntimeCall::Kind kind, uint32_t stop_place) {
    RuntimeCall operation{kind, frame_pointer_, {}, stop_place};
    for (const Variable* declared : results_then_parameters(callee)) {
      operation.offsets.push_back(passed(call.at(operation.offsets.size()), *declared).number);
    }
    read_register(frame_pointer_);
    step_.operation = std::move(operation);
    step_.is_serial = true;
  };
  if (callee.name == "vprintf" && call.results.size() == 1 && call.arguments.size() == 2) {
    require_block_form("print");
    flow_.prints = true;
    add_call(print, 0);
  } else if (callee.name == "__assertfail" && call.results.empty() && call.arguments.size() == 5) {
    require_block_form("report a failed assertion");
    add_call(fail_assertion, allow_stop());
    end_thread();
  } else if (callee.name == "malloc" && call.results.size() == 1 && call.arguments.size() == 1) {
    require_block_form("allocate from a heap");
    flow_.needs.uses_heap = true;
    add_call(allocate, 0);
  } else if (callee.name == "free" && call.results.empty() && call.arguments.size() == 1) {
    flow_.needs.uses_heap = true;
    add_call(release, allow_stop());
  } else if (callee.name == "__cudaCDP2Malloc" && call.results.size() == 1 &&
             call.arguments.size() == 2) {
    require_block_form("allocate from a heap");
    flow_.needs.uses_heap = true;
    add_call(cuda_allocate, 0);
  } else if (callee.name == "__cudaCDP2Free" && call.results.size() == 1 &&
             call.arguments.size() == 1) {
    flow_.needs.uses_heap = true;
    add_call(cuda_release, allow_stop());
  } else if (callee.name.starts_with("cuda") || callee.name.starts_with("__cuda")) {
    refuse(text("it calls {}, and launches from a kernel need an NVIDIA GPU", callee.name));
  } else {
    refuse(text("it calls {}, which the module does not define", callee.name));
  }
}

void Lowering::copy_in_frame(uint64_t to, uint64_t from, uint64_t bytes) {
  const std::string base = read_register(frame_pointer_);
  const auto in_frame = [&](uint64_t offset) {
    return Address{.space = Space::local,
                   .code = text("{} + {}", base, offset),
                   .term = {Term::Kind::held, frame_pointer_, 64, offset},
                   .is_named = true};
  };
  step_.operation = FrameCopy{};
  for (uint64_t done = 0; done < bytes;) {
    const uint32_t piece = bytes - done >= 8 ? 8 : bytes - done >= 4 ? 4 : 1;
    if (done != 0) spend(1);
    step_.accesses.push_back({in_frame(from + done), TOUCH_READ, piece});
    step_.accesses.push_back({in_frame(to + done), TOUCH_WRITE, piece});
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

// Only now is it known which of the function's registers live across each of its recursive calls.
void Lowering::finish_recursions(Frame& frame) {
  flow_.recurses = flow_.can_stop = true;
  std::vector<BlockId> returns{flow_.add_block()};
  std::vector<BlockId> resumes;
  for (const Recursion& recursion : frame.recursions) {
    returns.push_back(flow_.add_block());
    resumes.push_back(recursion.resume);
  }
  branch(frame.return_site, returns, std::nullopt);
  const std::vector<std::vector<Register>> live =
      find_live(flow_, resumes, Reach::to_end, frame.entry, frame.first_register);

  const auto move_registers = [&](const std::vector<Register>& ids, uint64_t at, bool is_saving) {
    spend(ids.size());
    if (!ids.empty()) {
      read_register(frame_pointer_);
      std::vector<Register>& used = is_saving ? step_.reads : step_.writes;
      used.insert(used.end(), ids.begin(), ids.end());
      step_.operation = Spill{ids, frame_pointer_, at, is_saving};
    }
    end_step();
  };
  const auto move_frame = [&](char sign, uint64_t shift) {
    read_register(frame_pointer_);
    emit("{} {}= {};", write_register(frame_pointer_), sign, shift);
    end_step();
  };

  const size_t result_count = frame.function->results.size();
  for (size_t site = 1; site < returns.size(); ++site) {
    const Recursion& recursion = frame.recursions[site - 1];
    const std::vector<Register>& saved = live[site - 1];
    const uint64_t saved_at = round_up(recursion.frame_end, 8);
    const uint64_t shift = round_up(saved_at + 8 * saved.size() - frame.start, 64);
    const auto inner = [&](size_t i) { return find(recursion.declared[i]->name)->number + shift; };
    block_ = recursion.call;
    step_.is_serial = true;
    emit("if ({} + {} + FIXED_FRAME_BYTES > FRAME_BYTES) STOP(CAUSE_STACK, {});",
         read_register(frame_pointer_), shift, recursion.place);
    move_registers(saved, saved_at, true);
    for (size_t i = result_count; i < recursion.declared.size(); ++i) {
      copy_in_frame(inner(i), recursion.offsets[i], recursion.declared[i]->bytes());
    }
    emit("{} = {};", write_register(frame.return_site), site);
    move_frame('+', shift);
    end_block({frame.entry}, returns[site]);

    move_frame('-', shift);
    move_registers(saved, saved_at, false);
    for (size_t i = 0; i < result_count; ++i) {
      copy_in_frame(recursion.offsets[i], inner(i), recursion.declared[i]->bytes());
    }
    end_block({recursion.resume});
  }
  block_ = returns[0];
}

}  // namespace kerna::ptx
