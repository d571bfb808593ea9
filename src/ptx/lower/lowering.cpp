// Walks a function's statements: scopes, labels, guards and the blocks that they make.
#include "ptx/lower/lowering.hpp"

#include <algorithm>

#include "ptx/interface.h"
#include "ptx/lower/instructions.hpp"
#include "ptx/parse/lexer.hpp"
#include "ptx/parse/parameter_use.hpp"
#include "support/error.hpp"

namespace kerna::ptx {
namespace {

constexpr uint64_t max_alignment = 4096;

bool lives_in_frame(const Variable& variable) {
  return variable.space == ".local" || variable.space.starts_with(".param");
}

uint64_t alignment_of(const Variable& variable) {
  return std::clamp<uint64_t>(variable.alignment, 8, max_alignment);
}

// Up to three numbers, which default to 1.
std::array<uint64_t, 3> take_numbers(Lexer& lexer) {
  std::array<uint64_t, 3> numbers{1, 1, 1};
  for (uint64_t& number : numbers) {
    if (lexer.peek().kind != Token::Kind::number) break;
    number = integer_value(lexer.take().text).value_or(1);
    lexer.take_if(",");
  }
  return numbers;
}

bool is_library(std::string_view file) {
  return file.find("/include/") != std::string_view::npos ||
         file.find("__nv_") != std::string_view::npos;
}

std::string spell(const Instruction& instruction) {
  return std::string(instruction.opcode) + join(instruction.modifiers, "");
}

}  // namespace

Flow lower(const ModuleIndex& module, std::string_view kernel, const Settings& settings) {
  const Function* function = module.function(kernel);
  if (!function || !function->is_kernel || !function->is_defined) {
    fail(KERNA_ERROR_NOT_FOUND, "no kernel \"{}\" in {}.", kernel, module.name());
  }
  return Lowering(module, *function, settings).run();
}

Lowering::Lowering(const ModuleIndex& module, const Function& kernel, const Settings& settings)
    : module_(module), kernel_(kernel), settings_(settings) {}

Flow Lowering::run() {
  flow_.title = text("{} at line {} of {}", kernel_.name, kernel_.line, module_.name());
  if (module_.module().address_bits != 64) {
    refuse("its addresses have 32 bits; compile it for a 64-bit machine");
  }
  const std::string_view target =
      module_.module().target.substr(0, module_.module().target.find(','));
  if (target.size() == 5 && target.starts_with("sm_1")) {
    refuse(text("{} has other rules for floats; compile it for sm_20 or later", target));
  }
  flow_.is_debug_build = module_.module().target.ends_with("debug");
  read_launch_bounds();
  block_ = flow_.add_block();
  carry_ = add_register(1);
  callee_ = add_register(64);
  frame_pointer_ = add_register(64);
  emit("{} = 0;", write_register(frame_pointer_));
  step_.is_cheap = true;
  step_.formulas.push_back(
      {Formula::Op::convert, frame_pointer_, 64, false, {{{Term::Kind::constant}}}});

  Frame& frame = open_frame(kernel_);
  Needs& needs = flow_.needs;
  for (const Variable& parameter : kernel_.parameters) {
    const Slot slot{round_up(needs.slot_bytes, alignment_of(parameter)), parameter.bytes()};
    if (slot.bytes == 0) refuse(text("the type of {} is not supported", parameter.name));
    if (slot.bytes > max_parameter_bytes || slot.offset > 2 * max_parameter_bytes) {
      refuse(text("its parameters take more than {} bytes", max_parameter_bytes));
    }
    frame.scopes[0][parameter.name] = {Symbol::Kind::parameter, &parameter, slot.offset};
    needs.parameters.push_back(slot);
    needs.slot_bytes = round_up(slot.offset + slot.bytes, 8);
  }
  if (settings_.checks != Checks::none) {
    for (const ParameterUse& use : find_parameter_uses(kernel_, module_.name())) {
      flow_.origins.push_back({Space::global, is_pointer_.size()});
      is_pointer_.push_back(use.role == ParameterUse::Role::pointer);
    }
  }
  lower_body(frame);
  end_thread();
  needs.shared_bytes = round_up(needs.shared_bytes, shared_alignment_);
  flow_.fixed_frame_bytes = needs.local_bytes;
  needs.local_bytes = round_up(needs.local_bytes + (flow_.recurses ? recursion_bytes : 0), 64);
  return std::move(flow_);
}

void Lowering::read_launch_bounds() {
  Needs& needs = flow_.needs;
  needs.max_block_threads = MAX_BLOCK_THREADS;
  for (const Directive& directive : kernel_.directives) {
    Lexer lexer(directive.arguments, module_.name());
    const std::array<uint64_t, 3> size = take_numbers(lexer);
    if (directive.name == ".reqntid") needs.required_block = size;
    if (directive.name == ".maxntid") {
      needs.max_block_threads = std::min(needs.max_block_threads, size[0] * size[1] * size[2]);
    }
    if (directive.name == ".reqnctapercluster" || directive.name == ".explicitcluster") {
      refuse(text("{} at line {} asks for clusters, which need an NVIDIA GPU", directive.name,
                  directive.line));
    }
  }
}

// Labels may be used before they are declared, and a callee's variables follow all of its caller's.
Lowering::Frame& Lowering::open_frame(const Function& function) {
  const uint64_t start = frames_.empty() ? 0 : frames_.back().end;
  const Body* body = module_.body(function, budget_);
  if (!body) refuse_size();
  spend(body->weight + function.results.size() + function.parameters.size() + 1);
  Frame& frame = frames_.emplace_back(Frame{.function = &function, .body = body});
  if (frames_.size() > 1) frame.own_source = frames_[frames_.size() - 2].own_source;
  frame.entry = flow_.add_block();
  frame.exit = flow_.add_block();
  frame.first_register = frame.return_site = add_register(32);
  frame.start = frame.next = frame.end = start;
  const auto reserve = [&](const Variable& variable) {
    if (!lives_in_frame(variable)) return;
    frame.end = round_up(frame.end, alignment_of(variable)) + variable.bytes();
    if (variable.bytes() > max_frame_bytes || frame.end > max_frame_bytes) {
      refuse(text("a thread has more than {} of local memory", byte_count(max_frame_bytes)));
    }
  };
  if (!function.is_kernel) {
    std::ranges::for_each(function.results, reserve);
    std::ranges::for_each(function.parameters, reserve);
  }

  std::vector<Names*> open{&frame.scopes.emplace_back()};
  frame.open_scopes = open;
  Symbol* label = nullptr;
  for (const Statement& statement : body->statements) {
    if (const auto* variable = std::get_if<Variable>(&statement)) reserve(*variable);
    if (const auto* directive = std::get_if<Directive>(&statement)) {
      if (label && directive->name == ".branchtargets") label->targets = directive;
    } else if (const auto* named = std::get_if<Label>(&statement)) {
      const auto [entry, is_new] = open.back()->try_emplace(
          named->name, Symbol{Symbol::Kind::label, nullptr, flow_.add_block()});
      if (!is_new) refuse(text("the label {} at line {} is a repeat", named->name, named->line));
      label = &entry->second;
    } else if (std::holds_alternative<ScopeStart>(statement)) {
      open.push_back(&frame.scopes.emplace_back());
      if (open.size() > max_scope_nesting) {
        refuse(text("its braces nest more than {} deep", max_scope_nesting));
      }
    } else if (std::holds_alternative<ScopeEnd>(statement)) {
      open.pop_back();
    }
  }
  flow_.needs.local_bytes = std::max(flow_.needs.local_bytes, frame.end);
  return frame;
}

void Lowering::spend(uint64_t statements) {
  if (statements > budget_) refuse_size();
  budget_ -= statements;
}

void Lowering::refuse_size() const {
  refuse(text("with its calls inlined, it has over {} statements", max_statements));
}

// Leaves off in the frame's exit.
void Lowering::lower_body(Frame& frame) {
  const Instruction* const caller = instruction_;
  end_block({frame.entry}, frame.entry);
  if (!frame.function->is_defined) dispatch(frame);
  size_t scopes_seen = 1;
  for (const Statement& statement : frame.body->statements) {
    if (const auto* instruction = std::get_if<Instruction>(&statement)) {
      lower_guarded(*instruction);
    } else if (const auto* variable = std::get_if<Variable>(&statement)) {
      declare(frame, *variable);
    } else if (const auto* label = std::get_if<Label>(&statement)) {
      const BlockId block = block_of(label->name);
      end_block({block}, block);
    } else if (const auto* directive = std::get_if<Directive>(&statement)) {
      note_source(frame, *directive);
    } else if (std::holds_alternative<ScopeStart>(statement)) {
      frame.open_scopes.push_back(&frame.scopes[scopes_seen++]);
    } else {
      frame.open_scopes.pop_back();
    }
  }
  end_block({frame.exit}, frame.exit);
  instruction_ = caller;
}

void Lowering::declare(Frame& frame, const Variable& variable) {
  Symbol symbol{Symbol::Kind::in_module, &variable};
  if (variable.space == ".reg") {
    symbol.kind = Symbol::Kind::registers;
  } else if (lives_in_frame(variable)) {
    symbol.kind = Symbol::Kind::in_frame;
    symbol.number = round_up(frame.next, alignment_of(variable));
    frame.next = symbol.number + variable.bytes();
  }
  // "%r<9>" keeps its bracket, to stand apart from a register called "%r".
  const bool is_range = variable.register_count != 0;
  const std::string_view key(variable.name.data(), variable.name.size() + (is_range ? 1 : 0));
  (*frame.open_scopes.back())[key] = std::move(symbol);
}

// ".loc 2 152 3, function_name f, inlined_at 1 16 41"
void Lowering::note_source(Frame& frame, const Directive& location) {
  constexpr std::array<std::string_view, 6> harmless{
      ".pragma", ".branchtargets", ".calltargets", ".callprototype", ".file", "@"};
  if (location.name != ".loc") {
    if (std::ranges::count(harmless, location.name) != 0) return;
    instruction_ = nullptr;
    refuse(text("the directive {} at line {} is not supported", location.name, location.line));
  }
  Lexer lexer(location.arguments, module_.name());
  const std::array<uint64_t, 3> position = take_numbers(lexer);
  std::string_view file = module_.file(position[0]);
  // NVRTC puts the working folder even before a name such as "<source>", which is no file's.
  if (file.ends_with('>')) file.remove_prefix(file.rfind('/') + 1);
  if (file.empty() || position[1] == 0) return;
  frame.outermost_source = frame.source = text("{}:{}", file, position[1]);
  while (lexer.peek().kind != Token::Kind::end) {
    if (lexer.take() != "inlined_at") continue;
    const auto outer = callers_.find(take_numbers(lexer));
    if (outer == callers_.end()) continue;
    frame.outermost_source = outer->second.outermost;
    frame.own_source = outer->second.own;
  }
  if (frame.own_source.empty() || !is_library(file)) frame.own_source = frame.source;
  callers_[position] = {frame.outermost_source, frame.own_source};
}

void Lowering::lower_guarded(const Instruction& instruction) {
  instruction_ = &instruction;
  if (instruction.guard.empty()) {
    lower_instruction(*this);
    note_provenance_rule();
    note_formulas();
    return end_step();
  }
  const Register guard = register_for({Operand::Kind::name, false, instruction.guard}, pred);
  const BlockId skipped = flow_.add_block();
  const BlockId taken = flow_.add_block();
  branch(guard,
         instruction.is_guard_negated ? std::vector{taken, skipped} : std::vector{skipped, taken},
         taken);
  lower_instruction(*this);
  note_provenance_rule();
  end_block({skipped}, skipped);
}

std::string Lowering::describe_place() const {
  const Frame& frame = frames_.back();
  const std::string ptx =
      text("{} at line {} of {}", spell(*instruction_), instruction_->line, module_.name());
  const std::string& outermost =
      frame.call_source.empty() ? frame.outermost_source : frame.call_source;
  if (frame.source.empty()) return outermost.empty() ? ptx : text("{} ({})", outermost, ptx);
  if (outermost == frame.source) return text("{} ({})", frame.source, ptx);
  return text("{}, called from {} ({})", frame.source, outermost, ptx);
}

void Lowering::refuse(std::string_view why) const {
  fail(KERNA_ERROR_UNSUPPORTED, "cannot translate {} for OpenCL: {}: {}.", kernel_.name,
       instruction_ ? describe_place() : text("line {} of {}", kernel_.line, module_.name()), why);
}

void Lowering::require_block_form(std::string_view doing) const {
  if (settings_.form == Form::block) return;
  refuse(text("of OpenCL devices, only a CPU that shares the host's memory can {}", doing));
}

uint32_t Lowering::place() { return add_place(describe_place()); }

uint32_t Lowering::add_place(std::string description) {
  flow_.needs.places.push_back(std::move(description));
  if (settings_.finds_races) flow_.needs.own_lines.push_back(frames_.back().own_source);
  return static_cast<uint32_t>(flow_.needs.places.size());  // 0 is the kernel's own name
}

uint32_t Lowering::allow_stop() {
  require_block_form("stop a kernel");
  flow_.can_stop = step_.is_serial = true;
  return place();
}

void Lowering::stop_if(std::string_view condition, std::string_view cause) {
  emit("if ({}) STOP({}, {});", condition, cause, allow_stop());
}

Register Lowering::add_register(uint32_t bits) {
  flow_.register_bits.push_back(bits);
  return static_cast<Register>(flow_.register_bits.size() - 1);
}

void Lowering::end_step() {
  for (const MemoryAccess& access : step_.accesses) is_in_step_ &= access.space() > Space::shared;
  if (!step_.arithmetic.empty() || step_.has_operation() || step_.poll != Poll::none) {
    flow_.blocks[block_].steps.push_back(std::move(step_));
  }
  step_ = {};
}

void Lowering::end_block(std::vector<BlockId> next, std::optional<BlockId> then) {
  end_step();
  flow_.blocks[block_].next = std::move(next);
  block_ = then ? *then : flow_.add_block();
  is_in_step_ = false;
}

void Lowering::branch(Register selector, std::vector<BlockId> next, std::optional<BlockId> then) {
  flow_.blocks[block_].selector = selector;
  end_block(std::move(next), then);
}

void Lowering::only_if(std::string_view condition, const std::function<void()>& add_steps) {
  if (condition.empty()) return add_steps();
  const Register guard = add_register(1);
  emit("{} = {};", write_register(guard), condition);
  step_.is_cheap = true;
  const BlockId skipped = flow_.add_block();
  const BlockId taken = flow_.add_block();
  branch(guard, {skipped, taken}, taken);
  add_steps();
  end_block({skipped}, skipped);
}

void Lowering::wait(Wait wait, Exchange exchange) {
  require_block_form("let threads wait for one another");
  const BlockId resumed = flow_.add_block();
  Block& block = flow_.blocks[block_];
  block.wait = wait;
  block.exchange = exchange;
  if (wait != WAIT_TURN) block.place = place();
  end_block({resumed}, resumed);
  is_in_step_ = wait == WAIT_TURN;
}

void Lowering::keep_in_step() {
  end_step();
  if (settings_.form == Form::block && !is_in_step_) wait(WAIT_TURN);
}

BlockId Lowering::block_of(std::string_view label) {
  const Symbol* symbol = find(label);
  if (!symbol || symbol->kind != Symbol::Kind::label) refuse(text("{} is no label", label));
  return static_cast<BlockId>(symbol->number);
}

void Lowering::jump(const Operand& label) { end_block({block_of(label.text)}); }

void Lowering::jump_through_table(const Operand& index, const Operand& table) {
  const Symbol* symbol = find(table.text);
  if (!symbol || !symbol->targets) refuse(text("{} is no list of branch targets", table.text));
  std::vector<BlockId> targets;
  Lexer lexer(symbol->targets->arguments, module_.name());
  do {
    spend(1);
    targets.push_back(block_of(lexer.take().text));
  } while (lexer.take_if(","));
  if (lexer.peek().kind != Token::Kind::end) refuse("its targets must be listed one by one");
  const Register selector = add_register(32);
  emit("{} = {};", write_register(selector), read(index, u32));
  if (settings_.checks != Checks::none) {
    stop_if(text("{} >= {}", name_of(selector), targets.size()), "CAUSE_TARGET");
  }
  branch(selector, std::move(targets), std::nullopt);
}

}  // namespace kerna::ptx
