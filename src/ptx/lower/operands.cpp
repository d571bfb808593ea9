// Resolves the names in operands, and writes their values and addresses.
#include <algorithm>
#include <bit>
#include <utility>

#include "ptx/lower/instructions.hpp"
#include "ptx/lower/lowering.hpp"
#include "ptx/parse/lexer.hpp"

namespace kerna::ptx {
namespace {

constexpr uint64_t max_shared_bytes = 16 << 20;
constexpr uint64_t reserved_shared_bytes = 1024;

std::string plus(const std::string& code, int64_t offset) {
  return offset == 0 ? code : text("({} + {}UL)", code, static_cast<uint64_t>(offset));
}

}  // namespace

Type Lowering::type(size_t index) const {
  for (const std::string_view modifier : instruction_->modifiers) {
    const std::optional<Type> parsed = parse_type(modifier);
    if (parsed && index-- == 0) return *parsed;
  }
  refuse("it lacks a type");
}

const char* Lowering::rounding() const {
  return has(".rz") ? "TO_ZERO" : has(".rm") ? "DOWN" : has(".rp") ? "UP" : "NEAREST";
}

const Operand& Lowering::operand(size_t index) const {
  if (index >= operand_count()) refuse("it lacks an operand");
  return instruction_->operands[index];
}

void Lowering::expect_operands(size_t count) const {
  if (operand_count() != count) {
    refuse(text("it is supported with {}, not {}", counted(count, "operand"), operand_count()));
  }
}

std::span<const Operand> Lowering::parts(const Operand& operand, size_t count) const {
  const bool has_parts =
      operand.kind == Operand::Kind::vector || operand.kind == Operand::Kind::pair;
  const auto all = has_parts ? std::span(operand.parts) : std::span(&operand, 1);
  if (all.size() != count) refuse(text("{} should have {}", operand.text, counted(count, "part")));
  return all;
}

Lowering::Symbol* Lowering::find(std::string_view name) {
  const std::vector<Names*>& scopes = frames_.back().open_scopes;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    const auto found = (*scope)->find(name);
    if (found != (*scope)->end()) return &found->second;
  }
  return nullptr;
}

std::optional<Register> Lowering::find_register(std::string_view name) {
  const size_t stem = name.find_last_not_of("0123456789") + 1;
  const std::string range = std::string(name.substr(0, stem)) + '<';
  const std::optional<uint64_t> index = integer_value(name.substr(stem));
  const std::vector<Names*>& scopes = frames_.back().open_scopes;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    auto found = (*scope)->find(name);
    const bool is_single = found != (*scope)->end();
    if (!is_single && index) found = (*scope)->find(range);
    if (found == (*scope)->end()) continue;
    Symbol& symbol = found->second;
    if (symbol.kind != Symbol::Kind::registers) return std::nullopt;
    const Variable& declared = *symbol.variable;
    if (!is_single && *index >= declared.register_count) continue;
    const std::optional<Type> held = parse_type(declared.type);
    if (!held || (!held->is_predicate() && declared.bytes() != held->bytes())) {
      refuse(text("the type of the register {} is not supported", name));
    }
    const auto [entry, is_new] = symbol.registers.try_emplace(is_single ? 0 : *index);
    if (is_new) entry->second = add_register(held->bits * held->lanes);
    return entry->second;
  }
  return std::nullopt;
}

Register Lowering::register_for(const Operand& operand, Type type) {
  const auto id = operand.kind == Operand::Kind::name ? find_register(operand.text) : std::nullopt;
  if (!id) refuse(text("{} is no register that is declared or supported", operand.text));
  const uint32_t bits = flow_.register_bits[*id];
  if (bits < type.bits * type.lanes || (type.is_predicate() && bits != 1)) {
    refuse(text("the register {} is of the wrong size", operand.text));
  }
  return *id;
}

std::string Lowering::read_register(Register id) {
  step_.reads.push_back(id);
  return name_of(id);
}

std::string Lowering::write_register(Register id) {
  step_.writes.push_back(id);
  return name_of(id);
}

std::string Lowering::read_bits(const Operand& operand, Type type) {
  if (operand.kind == Operand::Kind::number) {
    const std::optional<uint64_t> bits = literal_bits(operand.text, type);
    if (!bits) refuse(text("the number {} does not suit its type", operand.text));
    return text("{:#x}UL", *bits);
  }
  if (operand.kind != Operand::Kind::name || (operand.is_negated && !type.is_predicate())) {
    refuse(text("the operand {} is not supported", operand.text));
  }
  if (!find_register(operand.text) && !type.is_predicate()) {
    if (const std::optional<Address> variable = find_variable(operand, 0)) {
      if (variable->space == Space::global && type.bits != 64) refuse("an address has 64 bits");
      return variable->code;
    }
    if (const Function* function = module_.function(operand.text)) {
      if (function->is_kernel) refuse("launches from a kernel need an NVIDIA GPU");
      return text("{}UL", module_.address_of(*function));
    }
    if (const auto special = special_register(operand.text)) return plus(*special, operand.offset);
  }
  const std::string name = read_register(register_for(operand, type));
  return operand.is_negated ? "!" + name : plus(name, operand.offset);
}

std::string Lowering::read(const Operand& operand, Type type, uint32_t lane) {
  const std::string bits = read_bits(operand, type);
  return value_of(type.lane(), lane == 0 ? bits : text("({} >> {})", bits, lane * type.bits));
}

Result Lowering::result(const Operand& operand, Type type) {
  if (operand.text == "_") return std::nullopt;
  if (operand.is_negated || operand.offset != 0) refuse("its result must go to a plain register");
  return step_.writes.emplace_back(register_for(operand, type));
}

void Lowering::write_bits(const Operand& operand, Type type, const std::string& bits) {
  if (const Result id = result(operand, type)) emit("{} = {};", name_of(*id), bits);
}

void Lowering::write(const Operand& operand, Type type, const std::string& value) {
  write_bits(operand, type, bits_of(type, value));
}

std::optional<Address> Lowering::find_variable(const Operand& name, uint64_t bytes) {
  const Symbol* symbol = find(name.text);
  const Variable* variable = symbol ? symbol->variable : module_.variable(name.text);
  if (!variable) return std::nullopt;
  Address address;
  if (!symbol || symbol->kind == Symbol::Kind::in_module) {
    address = locate_in_module(*variable);
  } else if (symbol->kind == Symbol::Kind::parameter) {
    address = {Space::parameter,
               text("{}UL", symbol->number),
               {.kind = Term::Kind::constant, .offset = symbol->number}};
  } else {
    address = {Space::local,
               text("({} + {})", read_register(frame_pointer_), symbol->number),
               {Term::Kind::held, frame_pointer_, 64, symbol->number}};
  }
  const auto offset = static_cast<uint64_t>(name.offset);
  address.code = plus(address.code, name.offset);
  address.term.offset += offset;
  address.is_named = true;
  address.is_fixed = bytes != 0 && offset < variable->bytes() && offset % bytes == 0 &&
                     (bytes <= variable->bytes() - offset || variable->space == ".param");
  return address;
}

Address Lowering::locate_in_module(const Variable& variable) {
  if (variable.space.starts_with(".shared")) {
    const uint64_t alignment = std::max<uint64_t>(variable.alignment, type_bytes(variable.type));
    if (variable.bytes() != 0) {
      // Programs cast to wider types, and are lucky with a GPU's layout, which is not this one.
      const uint64_t widest = std::min<uint64_t>(std::bit_floor(variable.bytes()), 16);
      const uint64_t at = allocate_shared(&variable, variable.bytes(), std::max(alignment, widest));
      return {Space::shared, text("{}UL", at), {.kind = Term::Kind::constant, .offset = at}};
    }
    if (!ptx::has(variable.modifiers, ".extern")) refuse(text("{} has no size", variable.name));
    allocate_shared(&variable, 0, alignment);
    shared_alignment_ = std::max(shared_alignment_, alignment);
    return {Space::shared, "STATIC_SHARED_BYTES", {Term::Kind::dynamic_shared}};
  }
  if ((variable.space != ".global" && variable.space != ".const") || !parse_type(variable.type)) {
    refuse(text("the kind of the variable {} is not supported", variable.name));
  }
  Needs& needs = flow_.needs;
  const auto [index, is_new] = variable_indices_.try_emplace(&variable, needs.variables.size());
  if (is_new) {
    needs.variables.emplace_back(&variable, Slot{needs.slot_bytes, 8});
    needs.slot_bytes += 8;
  }
  const uint64_t slot = needs.variables[index->second].second.offset;
  return {Space::global,
          text("VARIABLE_ADDRESS({})", slot),
          {Term::Kind::word, sizeof(LaunchHeader) + slot, 64}};
}

// Constant memory is global memory here, and an address may come from anywhere in the module.
std::string Lowering::is_constant(std::string_view at) {
  if (constants_.empty()) {
    for (const Variable& variable : module_.module().variables) {
      if (variable.space == ".const") constants_.push_back(&variable);
    }
    spend(module_.module().variables.size() / 64);
  }
  spend(constants_.size());
  std::string test = "false";
  for (const Variable* variable : constants_) {
    const uint64_t bytes =
        variable->bytes() != 0 ? variable->bytes() : module_.initial_value(*variable).bytes;
    test += text(" || {} - {} < {}UL", at, locate_in_module(*variable).code, bytes);
  }
  return test;
}

uint64_t Lowering::allocate_shared(const void* owner, uint64_t bytes, uint64_t alignment) {
  require_block_form("give threads shared memory");
  uint64_t& used = flow_.needs.shared_bytes;
  if (std::max({bytes, alignment, used}) > max_shared_bytes)
    refuse("its shared memory is too large");
  const auto [entry, is_new] =
      shared_offsets_.try_emplace(owner, round_up(used, std::max<uint64_t>(alignment, 1)));
  if (is_new) used = entry->second + bytes;
  return entry->second;
}

std::optional<std::string> Lowering::special_register(std::string_view name) {
  // Cooperative groups keep the state of their larger tiles here.
  if (name == "%reserved_smem_offset_1") {
    return text("{}UL", allocate_shared(this, reserved_shared_bytes, 16));
  }
  // The halves of the address of a grid's barrier, which is null unless the launch is cooperative.
  if (name == "%envreg1" || name == "%envreg2") {
    flow_.finds_grid = true;
    return text("(uint)(launch.header.grid_workspace >> {})", name == "%envreg1" ? 32 : 0);
  }
  if (name.find("cluster") != std::string_view::npos) refuse("clusters need an NVIDIA GPU");
  const auto row = std::ranges::find(special_registers(), name, &SpecialRegister::name);
  if (row == special_registers().end()) return std::nullopt;
  if (row->is_clock) {
    require_block_form("read a clock");
    step_.is_serial = true;
    flow_.needs.reads_time |= name.starts_with("%globaltimer");
  }
  return std::string(row->code);
}

Address Lowering::address(const Operand& operand, Space space, uint64_t bytes) {
  if (operand.kind != Operand::Kind::address || operand.parts.size() != 1) {
    refuse(text("{} is no address", operand.text));
  }
  Operand base = operand.parts[0];
  const auto id = base.kind == Operand::Kind::name ? find_register(base.text) : std::nullopt;
  if (base.kind == Operand::Kind::name && !id) {
    if (std::optional<Address> variable = find_variable(base, bytes)) {
      const bool is_passed = space == Space::parameter && variable->space == Space::local;
      if (space != variable->space && space != Space::generic && !is_passed) {
        refuse(text("{} is in another state space", base.text));
      }
      // A report of a race names the variable, even where no check is needed.
      const bool is_shown = settings_.finds_races && variable->space <= Space::shared;
      if (is_shown || (settings_.checks != Checks::none && !variable->is_fixed)) {
        variable->origin = origin_of(base);
      }
      return *variable;
    }
  }
  // A device function's parameters lie in its frame.
  if (space == Space::parameter && frames_.size() > 1) space = Space::local;
  const Term term = id ? term_of(base, u64) : Term{};
  if (space <= Space::global) return {space, read_bits(base, u64), term};
  // The base may have wrapped below zero in 32 bits, for the offset to bring it back.
  const int64_t offset = std::exchange(base.offset, 0);
  const bool is_narrow = term.bits < 64 || settings_.checks != Checks::views;
  return {space, plus(text("(ulong){}", read(base, is_narrow ? s32 : u64)), offset), term,
          is_narrow};
}

}  // namespace kerna::ptx
