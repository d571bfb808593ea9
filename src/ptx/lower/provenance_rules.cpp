// Notes which addresses each instruction passes on to its result, for find_provenance.
#include "ptx/lower/lowering.hpp"

namespace kerna::ptx {

// Of the variable that it names.
std::optional<OriginId> Lowering::origin_of(const Operand& operand) {
  const Symbol* symbol = find(operand.text);
  const Variable* variable = symbol ? symbol->variable : module_.variable(operand.text);
  if (operand.kind != Operand::Kind::name || !variable) return std::nullopt;
  Origin origin{Space::local, symbol ? symbol->number : 0, variable->bytes()};
  if (symbol && symbol->kind == Symbol::Kind::parameter) {
    origin.space = Space::parameter;
  } else if (!symbol || symbol->kind == Symbol::Kind::in_module) {
    origin.space = locate_in_module(*variable).space;
    origin.is_dynamic = origin.space == Space::shared && origin.bytes == 0;
    origin.number = origin.space == Space::shared
                        ? shared_offsets_.at(variable)
                        : kernel_.parameters.size() + variable_indices_.at(variable);
  }
  const auto [entry, is_new] = origins_.try_emplace(origin, flow_.origins.size());
  if (is_new) {
    if (origin.space == Space::shared) origin.place = add_place(std::string(variable->name));
    flow_.origins.push_back(origin);
  }
  return entry->second;
}

void Lowering::note_provenance_rule() {
  using Kind = ProvenanceRule::Kind;
  if (settings_.checks == Checks::none || step_.writes.empty()) return;
  const std::string_view opcode = instruction_->opcode;
  ProvenanceRule& provenance_rule = step_.provenance_rule;
  if (provenance_rule.kind == Kind::forgets) {
    if (opcode != "ld" || step_.writes.size() != 1 || type().bits != 64) return;
    const Symbol* symbol = find(operand(1).parts[0].text);
    if (!symbol || symbol->kind != Symbol::Kind::parameter) return;
    const auto index = static_cast<OriginId>(symbol->variable - kernel_.parameters.data());
    if (is_pointer_[index]) provenance_rule = {Kind::chooses, {}, index};
    return;
  }
  if (opcode == "call") return;
  if (opcode == "setp") provenance_rule.kind = Kind::forgets;

  if (const auto condition = opcode == "selp" ? find_register(operand(3).text) : std::nullopt) {
    step_.selection = {*condition, find_register(operand(1).text), find_register(operand(2).text)};
  }

  // The operands from `first` to `last` may pass their origin on.
  const bool is_whole = operand(0).kind == Operand::Kind::name && operand_count() > 1 &&
                        operand(1).kind != Operand::Kind::vector;
  provenance_rule.is_packed = opcode == "mov" && operand(1).kind == Operand::Kind::vector;
  provenance_rule.takes_address = opcode == "cvta" && has(".global");
  const bool is_plain = instruction_->modifiers.size() == 1;
  const bool converts = opcode == "cvt" && step_.is_cheap && !has(".sat") && !has(".pack");
  size_t first = 1;
  size_t last = 0;
  if (is_whole && (opcode == "mov" || opcode == "cvta" || opcode == "selp" || converts)) {
    provenance_rule.kind = Kind::chooses;
    last = opcode == "selp" ? 2 : 1;
  } else if ((opcode == "add" || opcode == "sub") && is_plain) {
    provenance_rule.kind = Kind::offsets;
    last = opcode == "add" ? 2 : 1;
  } else if (opcode == "mad" && !has(".hi")) {
    provenance_rule.kind = Kind::offsets;
    first = last = 3;
  }
  for (size_t i = 1; i < operand_count() && provenance_rule.kind != Kind::forgets; ++i) {
    if (operand(i).kind != Operand::Kind::name) continue;
    const bool is_parent = first <= i && i <= last;
    if (const std::optional<Register> id = find_register(operand(i).text)) {
      if (is_parent) provenance_rule.parents.push_back(*id);
    } else if (const std::optional<OriginId> origin = origin_of(operand(i))) {
      if (!is_parent || provenance_rule.origin) provenance_rule.kind = Kind::mixes;
      provenance_rule.origin = origin;
    }
  }
}

}  // namespace kerna::ptx
