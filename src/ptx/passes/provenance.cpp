// Finds which addresses are surely a pointer parameter or a variable, plus numbers. C++ demands
// that those stay within that one.
#include <algorithm>
#include <map>

#include "ptx/lower/lowering.hpp"
#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// What a register holds: an address from one origin, or one of these.
using Held = uint32_t;
constexpr Held unset = UINT32_MAX;
constexpr Held plain = UINT32_MAX - 1;     // a number, or an address that was loaded
constexpr Held anything = UINT32_MAX - 2;  // such as the distance between two arrays

Held either(Held a, Held b) { return a == unset || a == b ? b : b == unset ? a : anything; }

Held sum(Held a, Held b) {
  if (a == unset || b == unset) return unset;
  return a == plain ? b : b == plain ? a : anything;
}

Held result_of(const Step& step, const std::vector<Held>& held) {
  const ProvenanceRule::Kind kind = step.provenance_rule.kind;
  const std::vector<Register>& parents = step.provenance_rule.parents;
  const std::optional<OriginId>& origin = step.provenance_rule.origin;
  if (kind == ProvenanceRule::Kind::forgets) return plain;
  if (kind == ProvenanceRule::Kind::chooses) {
    Held result = origin.value_or(parents.empty() ? plain : unset);
    for (const Register parent : parents) result = either(result, held[parent]);
    return result;
  }
  Held result = !origin ? plain : kind == ProvenanceRule::Kind::offsets ? *origin : anything;
  std::vector<Register> left = parents;
  for (const Register read : step.reads) {
    const auto parent = std::ranges::find(left, read);
    const bool is_kept = parent != left.end() || held[read] == plain || held[read] == unset;
    if (parent != left.end()) left.erase(parent);
    result = sum(result, is_kept ? held[read] : anything);
  }
  return result;
}

// The registers that are given a member of a struct among the parameters, and use it as an address.
std::map<Register, OriginId> find_members(Flow& flow) {
  std::vector<bool> is_address(flow.register_bits.size());
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      for (const Register id : step.provenance_rule.parents) {
        if (step.provenance_rule.takes_address) is_address[id] = true;
      }
    }
  }
  Needs& needs = flow.needs;
  std::map<uint64_t, OriginId> by_offset;
  std::map<Register, OriginId> members;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      if (step.accesses.empty() || step.provenance_rule.origin) continue;
      for (const Formula& formula : step.formulas) {
        const Term& source = formula.terms[0];
        if (source.kind != Term::Kind::word || source.bits != 64 || !is_address[formula.result])
          continue;
        const auto [entry, is_new] = by_offset.try_emplace(source.number, flow.origins.size());
        if (is_new) {
          needs.members.push_back({source.number - sizeof(LaunchHeader), sizeof(uint64_t)});
          flow.origins.push_back({Space::global, needs.range_count++});
        }
        members[formula.result] = entry->second;
      }
    }
  }
  return members;
}

// Whether it brings in 64 bits that the code does not show to be an index or a size.
bool may_give_distance(const Step& step) {
  if (step.provenance_rule.origin) return false;
  const auto is_wide = [](const MemoryAccess& access) { return access.bytes >= 8; };
  return step.provenance_rule.is_packed || std::ranges::any_of(step.accesses, is_wide);
}

}  // namespace

// Without regard to the order of steps, so a register that is used for two things proves nothing.
std::vector<Provenance> find_provenance(Flow& flow) {
  const std::map<Register, OriginId> members = find_members(flow);
  std::vector<std::vector<const Step*>> readers(flow.register_bits.size());
  std::vector<bool> is_written(readers.size());
  std::vector<const Step*> pending;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      pending.push_back(&step);
      for (const Register id : step.writes) is_written[id] = true;
      if (step.provenance_rule.kind == ProvenanceRule::Kind::forgets) continue;
      for (const Register id : step.reads) readers[id].push_back(&step);
    }
  }
  std::vector<Held> held(readers.size(), unset);
  for (Register id = 0; id < held.size(); ++id) {
    if (!is_written[id]) held[id] = plain;
  }
  std::vector<Provenance> all(held.size());
  const auto has_moved = [&](Register id) { return all[id].may_have_moved; };
  for (size_t next = 0; next < pending.size(); ++next) {
    const Step& step = *pending[next];
    const Held whole = result_of(step, held);
    const bool moves =
        may_give_distance(step) || (step.provenance_rule.kind != ProvenanceRule::Kind::forgets &&
                                    std::ranges::any_of(step.reads, has_moved));
    for (const Register id : step.writes) {
      const auto member = members.find(id);
      const bool is_member = member != members.end() && step.is_cheap && !step.accesses.empty();
      const Held result = is_member ? member->second : whole;
      const bool is_global = result < anything && flow.origins[result].space == Space::global;
      const bool is_cut = flow.register_bits[id] < (is_global ? 64 : 32) && result < anything;
      const Held merged = either(held[id], is_cut ? anything : result);
      const bool starts_moving = moves && flow.register_bits[id] == 64 && !has_moved(id);
      if (merged == held[id] && !starts_moving) continue;
      held[id] = merged;
      all[id] = {merged < anything ? std::optional(merged) : std::nullopt,
                 has_moved(id) || starts_moving};
      pending.insert(pending.end(), readers[id].begin(), readers[id].end());
    }
  }
  return all;
}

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
