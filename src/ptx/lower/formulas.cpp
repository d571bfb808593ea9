// Notes as data what the instructions on integers compute, for plan_proof.
#include <algorithm>
#include <cstddef>

#include "ptx/lower/lowering.hpp"

namespace kerna::ptx {
namespace {

struct Meaning {
  std::string_view opcode;
  std::string_view modifier;  // that it must have
  Formula::Op op;
};

// An instruction with any other modifier, types aside, has no formula.
constexpr Meaning meanings[] = {
    {"mov", "", Formula::Op::convert},
    {"cvt", "", Formula::Op::convert},
    {"cvta", ".global", Formula::Op::convert},
    {"cvta", ".const", Formula::Op::convert},
    {"add", "", Formula::Op::add},
    {"sub", "", Formula::Op::subtract},
    {"mul", ".lo", Formula::Op::multiply_add},
    {"mul", ".wide", Formula::Op::multiply_add},
    {"mad", ".lo", Formula::Op::multiply_add},
    {"mad", ".wide", Formula::Op::multiply_add},
    {"div", "", Formula::Op::divide},
    {"rem", "", Formula::Op::remainder},
    {"neg", "", Formula::Op::negate},
    {"not", "", Formula::Op::bit_not},
    {"and", "", Formula::Op::bit_and},
    {"or", "", Formula::Op::bit_or},
    {"shl", "", Formula::Op::shift_left},
    {"shr", "", Formula::Op::shift_right},
    {"min", "", Formula::Op::minimum},
    {"max", "", Formula::Op::maximum},
    {"selp", "", Formula::Op::select},
    {"setp", ".eq", Formula::Op::equal},
    {"setp", ".ne", Formula::Op::unequal},
    {"setp", ".lt", Formula::Op::less},
    {"setp", ".le", Formula::Op::less_or_equal},
    {"setp", ".gt", Formula::Op::greater},
    {"setp", ".ge", Formula::Op::greater_or_equal},
};

bool has_meaning(const Instruction& instruction, const Meaning& meaning) {
  const auto is_expected = [&](std::string_view modifier) {
    const std::optional<Type> type = parse_type(modifier);
    return type ? !type->is_float() && type->lanes == 1
                : modifier == meaning.modifier || modifier == ".to";
  };
  return instruction.opcode == meaning.opcode &&
         (meaning.modifier.empty() || has(instruction.modifiers, meaning.modifier)) &&
         std::ranges::all_of(instruction.modifiers, is_expected);
}

Term term_of_special(std::string_view name) {
  const size_t axis = std::string_view("xyz").find(name.back());
  const std::string_view stem = name.substr(0, name.find('.'));
  const bool is_of_block = stem == "%tid" || stem == "%ntid";
  if (axis > 2 || (!is_of_block && stem != "%ctaid" && stem != "%nctaid")) return {};
  return {stem.starts_with("%n") ? Term::Kind::word : Term::Kind::index,
          (is_of_block ? offsetof(LaunchHeader, block) : offsetof(LaunchHeader, grid)) + 4 * axis,
          32};
}

}  // namespace

Term Lowering::term_of(const Operand& operand, Type type) {
  if (operand.kind == Operand::Kind::number) {
    const std::optional<uint64_t> bits = literal_bits(operand.text, type);
    return bits ? Term{.kind = Term::Kind::constant, .offset = *bits} : Term{};
  }
  if (operand.kind != Operand::Kind::name || operand.is_negated) return {};
  if (const std::optional<Register> id = find_register(operand.text)) {
    return {Term::Kind::held, *id, flow_.register_bits[*id], static_cast<uint64_t>(operand.offset)};
  }
  if (const std::optional<Address> variable = find_variable(operand, 0)) return variable->term;
  return operand.offset == 0 ? term_of_special(operand.text) : Term{};
}

void Lowering::note_formulas() {
  if (settings_.checks == Checks::none || step_.writes.empty()) return;
  if (instruction_->opcode == "ld") return note_loaded();
  const auto* meaning = std::ranges::find_if(
      meanings, [&](const Meaning& candidate) { return has_meaning(*instruction_, candidate); });
  if (meaning == std::end(meanings) || operand(0).kind != Operand::Kind::name) return;
  const Type source = type(instruction_->opcode == "cvt" ? 1 : 0);
  const Register result = step_.writes[0];
  const uint32_t bits = instruction_->opcode == "setp" ? 1 : type().bits * (has(".wide") ? 2 : 1);
  if (flow_.register_bits[result] != bits) return;
  Formula formula{meaning->op, result, source.bits, source.is_signed()};
  formula.terms[2].kind = Term::Kind::constant;
  for (size_t i = 1; i < std::min<size_t>(operand_count(), 4); ++i) {
    formula.terms[i - 1] = term_of(operand(i), source);
  }
  step_.formulas.push_back(formula);
}

// A parameter's value is known at the launch. Of any other, only its type is.
void Lowering::note_loaded() {
  const Type loaded = type();
  const MemoryAccess& access = step_.accesses.at(0);
  const bool is_known = access.space() == Space::parameter && step_.is_cheap;
  if (loaded.is_float() || step_.writes.size() * loaded.bytes() != access.bytes) return;
  if (!is_known && loaded.bits > 16) return;
  uint64_t offset = sizeof(LaunchHeader) + access.address.term.offset;
  for (const Register result : step_.writes) {
    const Term word = is_known ? Term{Term::Kind::word, offset, loaded.bits} : Term{};
    step_.formulas.push_back(
        {Formula::Op::convert, result, loaded.bits, loaded.is_signed(), {word}});
    offset += loaded.bytes();
  }
}

}  // namespace kerna::ptx
