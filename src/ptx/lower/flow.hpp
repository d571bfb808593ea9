// A kernel between the passes: a graph of blocks, whose steps are already OpenCL C.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ptx/interface.h"
#include "ptx/lower/needs.hpp"
#include "support/text.hpp"

namespace kerna::ptx {

using Register = uint32_t;  // "r7" in the code; it holds plain bits
using BlockId = uint32_t;

inline std::string name_of(Register id) { return text("r{}", id); }

constexpr uint64_t round_up(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// How a step looks at memory that another thread may be about to change.
enum class Poll : uint8_t {
  none,
  perhaps,  // a volatile load, which is as likely to be part of a warp's work in step
  likely,
};

// Addresses in the first two are the device's own. The others count from the start of their space.
enum class Space : uint8_t { generic, global, shared, local, parameter };

// Something whose bounds an address must keep to, once it is computed from it.
struct Origin {
  auto operator<=>(const Origin&) const = default;

  Space space;
  uint64_t number;  // in global memory the index of a Range, and elsewhere an offset
  uint64_t bytes = 0;
  bool is_dynamic = false;  // so the launch's dynamic shared memory adds to those
  uint32_t place = 0;       // the name of a shared variable
};
using OriginId = uint32_t;

// An integer operand: something of this kind, plus `offset`.
struct Term {
  enum class Kind : uint8_t {
    unknown,
    constant,        // zero
    held,            // by the register `number`
    word,            // at the offset `number` in the kernel's first argument
    index,           // a thread's or block's number, which is below such a word
    dynamic_shared,  // the start of that memory
  };

  Kind kind = Kind::unknown;
  uint64_t number = 0;
  uint32_t bits = 0;  // of the register or word
  uint64_t offset = 0;
};

// What a step gives a register. The terms have `bits`, and are widened to its width.
struct Formula {
  enum class Op : uint8_t {
    convert,
    add,
    subtract,
    multiply_add,
    divide,
    remainder,
    negate,
    bit_not,
    bit_and,
    bit_or,
    shift_left,
    shift_right,
    minimum,
    maximum,
    select,
    equal,  // and the other comparisons
    unequal,
    less,
    less_or_equal,
    greater,
    greater_or_equal,
  };

  Op op;
  Register result;
  uint32_t bits;
  bool is_signed;
  std::array<Term, 3> terms{};
};

struct Address {
  std::optional<Register> base() const {
    if (term.kind != Term::Kind::held || is_named) return std::nullopt;
    return static_cast<Register>(term.number);
  }

  Space space;
  std::string code;
  Term term;
  bool is_narrow = false;          // its register is read as a signed number of 32 bits
  bool is_named = false;           // it is a variable's, plus a constant
  bool is_fixed = false;           // and known to lie within that variable
  std::optional<OriginId> origin;  // that variable
};

// One test for an access, and for those that follow it at constant distances.
struct Check {
  uint32_t site;                 // the first of their Sites
  std::optional<Origin> bounds;  // none: whatever memory such an access last fell in
  int64_t low = 0;               // where the lowest of them starts, counted from this one
  uint64_t reach = 0;            // from there, the bytes that must be in bounds
};

struct MemoryAccess {
  Space space() const { return address.space; }
  bool is_write() const { return touch != TOUCH_READ; }

  Address address;
  Touch touch;
  uint32_t bytes;
  uint32_t place = 0;          // 0 if it needs no check
  size_t position = 0;         // where that belongs in the step's code
  std::string_view variable;   // that has the address there
  std::optional<Check> check;  // unless an earlier access's covers it
};

// Which addresses a step's result keeps the origin of.
struct ProvenanceRule {
  enum class Kind : uint8_t {
    mixes,    // none; and if it reads one, its result might lead anywhere
    forgets,  // none, whatever it reads
    chooses,  // that of all `parents`
    offsets,  // that of one of them, if all else that it reads are numbers
  };

  Kind kind = Kind::mixes;
  std::vector<Register> parents;
  std::optional<OriginId> origin;  // that the step itself names
  bool is_packed = false;          // from narrower numbers, which may be the halves of anything
  bool takes_address = false;      // its parent is one, into global memory
};

struct Step {
  std::string code;
  std::vector<Register> reads;  // all before the writes
  std::vector<Register> writes;
  bool is_cheap = false;   // and depends only on its reads and on which thread runs it
  bool is_serial = false;  // threads must not run it side by side, as lanes of a vector
  Poll poll = Poll::none;
  std::vector<MemoryAccess> accesses;
  ProvenanceRule provenance_rule;
  std::vector<Formula> formulas;
};

struct Block {
  std::vector<Step> steps;
  std::vector<BlockId> next;  // none: the thread ends; several: `selector` holds the index
  Register selector = 0;
  Wait wait = WAIT_NONE;  // if any, nothing else leads to the next block
  Exchange exchange = EXCHANGE_NONE;
  uint32_t place = 0;  // of the wait
};

struct Flow {
  BlockId add_block() {
    blocks.emplace_back();
    return static_cast<BlockId>(blocks.size() - 1);
  }

  uint64_t used_frame_bytes() const { return recurses ? needs.local_bytes : fixed_frame_bytes; }

  std::string title;                    // for messages
  std::vector<Block> blocks;            // the first is the entry, and nothing leads to it
  std::vector<BlockId> order;           // those that can be reached
  std::vector<uint32_t> register_bits;  // 1 for a predicate
  std::vector<Origin> origins;          // the parameters come first
  std::vector<Site> sites;
  Needs needs;
  uint64_t live_steps = 0;         // the work that find_live has done
  uint64_t fixed_frame_bytes = 0;  // without recursion
  bool recurses = false;
  bool exposes_frame = false;  // through a generic address
  bool exposes_parameters = false;
  bool is_debug_build = false;
  bool can_stop = false;
  bool prints = false;
  bool samples = false;
};

}  // namespace kerna::ptx
