// The checks before accesses. An address that is surely a pointer parameter or a variable, plus
// numbers, must stay within that one, as C++ demands. Any other may lie in any memory of its space.
#include <algorithm>

#include "ptx/translate/lowering.hpp"
#include "ptx/translate/passes.hpp"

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
  const auto& [kind, parents, origin] = step.descent;
  if (kind == Descent::Kind::forgets) return plain;
  if (kind == Descent::Kind::chooses) {
    Held result = origin.value_or(parents.empty() ? plain : unset);
    for (const Register parent : parents) result = either(result, held[parent]);
    return result;
  }
  Held result = !origin ? plain : kind == Descent::Kind::offsets ? *origin : anything;
  std::vector<Register> left = parents;
  for (const Register read : step.reads) {
    const auto parent = std::ranges::find(left, read);
    const bool is_kept = parent != left.end() || held[read] == plain || held[read] == unset;
    if (parent != left.end()) left.erase(parent);
    result = sum(result, is_kept ? held[read] : anything);
  }
  return result;
}

// Without regard to the order of steps, so a register that is used for two things proves nothing.
std::vector<Held> find_held(const Flow& flow) {
  std::vector<std::vector<const Step*>> readers(flow.register_bits.size());
  std::vector<bool> is_written(readers.size());
  std::vector<const Step*> pending;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      pending.push_back(&step);
      for (const Register id : step.writes) is_written[id] = true;
      if (step.descent.kind == Descent::Kind::forgets) continue;
      for (const Register id : step.reads) readers[id].push_back(&step);
    }
  }
  std::vector<Held> held(readers.size(), unset);
  for (Register id = 0; id < held.size(); ++id) {
    if (!is_written[id]) held[id] = plain;
  }
  for (size_t next = 0; next < pending.size(); ++next) {
    const Step& step = *pending[next];
    const Held result = result_of(step, held);
    const bool is_global = result < anything && flow.origins[result].space == Space::global;
    for (const Register id : step.writes) {
      const bool is_cut = flow.register_bits[id] < (is_global ? 64 : 32) && result < anything;
      const Held merged = either(held[id], is_cut ? anything : result);
      if (merged == held[id]) continue;
      held[id] = merged;
      pending.insert(pending.end(), readers[id].begin(), readers[id].end());
    }
  }
  return held;
}

std::string check_for(const Access& access, const Origin* origin) {
  if (origin && origin->space == Space::global && access.space <= Space::global) {
    return text("CHECK_RANGE({}, {});", origin->number, access.check);
  }
  const bool may_be_shared = access.space == Space::shared || access.space == Space::generic;
  if (origin && origin->space == Space::shared && may_be_shared) {
    const bool is_dynamic = origin->bytes == Origin::dynamic;
    return text("CHECK_VARIABLE({}, {}, {}, {}, {});", origin->place,
                access.space == Space::generic ? "(ulong)shared" : "0",
                is_dynamic ? "STATIC_SHARED_BYTES" : text("{}UL", origin->number),
                is_dynamic ? "launch.header.dynamic_shared_bytes" : text("{}UL", origin->bytes),
                access.check);
  }
  constexpr const char* spaces[] = {"GENERIC", "GLOBAL", "SHARED", "LOCAL", "PARAMETER"};
  return text("CHECK_{}({});", spaces[static_cast<size_t>(access.space)], access.check);
}

}  // namespace

// Of a variable, or of the pointer that a parameter holds.
std::optional<OriginId> Lowering::origin_of(const Operand& operand) {
  if (operand.kind != Operand::Kind::name) return std::nullopt;
  const Symbol* symbol = find(operand.text);
  if (symbol && symbol->kind != Symbol::Kind::in_module) return std::nullopt;
  const Variable* variable = symbol ? symbol->variable : module_.variable(operand.text);
  if (!variable) return std::nullopt;
  const auto [entry, is_new] = origins_.try_emplace(variable, flow_.origins.size());
  if (!is_new) return entry->second;
  if (locate_in_module(*variable).space == Space::shared) {
    flow_.origins.push_back({Space::shared, shared_offsets_.at(variable), variable->bytes(),
                             add_place(std::string(variable->name))});
  } else {
    flow_.origins.push_back(
        {Space::global, kernel_.parameters.size() + variable_indices_.at(variable)});
  }
  return entry->second;
}

void Lowering::note_descent() {
  using Kind = Descent::Kind;
  if (!settings_.checks_accesses || step_.writes.empty()) return;
  const std::string_view opcode = instruction_->opcode;
  Descent& descent = step_.descent;
  if (descent.kind == Kind::forgets) {
    if (opcode != "ld" || step_.writes.size() != 1 || type().bits != 64) return;
    const Symbol* symbol = find(operand(1).parts[0].text);
    if (!symbol || symbol->kind != Symbol::Kind::parameter) return;
    const auto index = static_cast<OriginId>(symbol->variable - kernel_.parameters.data());
    if (is_pointer_[index]) descent = {Kind::chooses, {}, index};
    return;
  }
  if (opcode == "call") return;
  if (opcode == "setp") descent.kind = Kind::forgets;

  // The operands from `first` to `last` may pass their origin on.
  const bool is_whole = operand(0).kind == Operand::Kind::name && operand_count() > 1 &&
                        operand(1).kind != Operand::Kind::vector;
  const bool is_plain = instruction_->modifiers.size() == 1;
  const bool converts = opcode == "cvt" && step_.is_cheap && !has(".sat") && !has(".pack");
  size_t first = 1;
  size_t last = 0;
  if (is_whole && (opcode == "mov" || opcode == "cvta" || opcode == "selp" || converts)) {
    descent.kind = Kind::chooses;
    last = opcode == "selp" ? 2 : 1;
  } else if ((opcode == "add" || opcode == "sub") && is_plain) {
    descent.kind = Kind::offsets;
    last = opcode == "add" ? 2 : 1;
  } else if (opcode == "mad" && !has(".hi")) {
    descent.kind = Kind::offsets;
    first = last = 3;
  }
  for (size_t i = 1; i < operand_count() && descent.kind != Kind::forgets; ++i) {
    if (operand(i).kind != Operand::Kind::name) continue;
    const bool is_parent = first <= i && i <= last;
    if (const std::optional<Register> id = find_register(operand(i).text)) {
      if (is_parent) descent.parents.push_back(*id);
    } else if (const std::optional<OriginId> origin = origin_of(operand(i))) {
      if (!is_parent || descent.origin) descent.kind = Kind::mixes;
      descent.origin = origin;
    }
  }
}

void add_checks(Flow& flow) {
  const std::vector<Held> held = find_held(flow);
  for (Block& block : flow.blocks) {
    for (Step& step : block.steps) {
      for (auto access = step.accesses.rbegin(); access != step.accesses.rend(); ++access) {
        if (access->check.empty()) continue;
        const Held from = access->base ? held[*access->base] : access->origin.value_or(plain);
        step.code.insert(access->position,
                         check_for(*access, from < anything ? &flow.origins[from] : nullptr));
      }
    }
  }
}

}  // namespace kerna::ptx
