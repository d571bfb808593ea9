// The table of instructions. To add one, add a row in instructions.cpp.
#pragma once

#include <span>
#include <string_view>

#include "ptx/lower/lowering.hpp"

namespace kerna::ptx {

struct Row;
using Handler = void(Lowering&, const Row&);

// Gives the first operand the value of `code`, lane by lane for a packed type, and applies .ftz,
// .sat and .relu to floating-point values.
Handler compute;

// An instruction takes the first row that allows all of its modifiers.
struct Row {
  std::string_view form;     // the opcode, with the modifiers that it must have
  std::string_view types;    // what its first type may be
  std::string_view options;  // its other modifiers and types

  // A letter for each operand's type: t the instruction's, s its second, w twice as wide, u .u32,
  // i .s32, p .pred. A capital means the plain bits of that type.
  std::string_view operands;

  // $1 is the first source. $T is the type's name, $N its bits, and $R the rounding.
  std::string_view code;
  Handler* handler = compute;
};

struct SpecialRegister {
  std::string_view name;
  std::string_view code;
  bool is_clock = false;
};

std::span<const SpecialRegister> special_registers();

void lower_instruction(Lowering& lowering);

// The row's code, filled in. With `is_doubled`, $1 and $3 are doubled.
std::string expand(Lowering& lowering, const Row& row, uint32_t lane = 0, bool is_doubled = false);

// Applies .ftz to a value of that type.
std::string flushed(const Lowering& lowering, Type type, const std::string& value);

// The bits of a result of that type, after .ftz, .sat and .relu.
std::string result_bits(const Lowering& lowering, Type type, std::string value);

// From .v2, .v4 or .v8; otherwise 1.
uint32_t vector_size(const Lowering& lowering);

// That the instruction names.
Space space_of(const Lowering& lowering);

// The result is valid until the step gains another.
const MemoryAccess& add_access(Lowering& lowering, Address address, uint64_t bytes, Touch touch,
                               Order usual_order = Order::weak, Scope usual_scope = Scope::system);

// arithmetic.cpp
Handler add_with_carry, compare, move;
// conversion.cpp
Handler convert, convert_eight_bits;
// memory.cpp
Handler load, store, update_atomically, use_barrier_object, copy_to_shared, fence, convert_address,
    test_address;
// cooperation.cpp
Handler barrier, shuffle, vote, match, reduce, meet;

}  // namespace kerna::ptx
