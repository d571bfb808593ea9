// What an instruction becomes. Arithmetic is already OpenCL C, from the table of instructions. All
// that touches memory or other threads is data, which passes can read and only the emitter prints.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ptx/interface.h"
#include "ptx/lower/types.hpp"
#include "support/text.hpp"

namespace kerna::ptx {

using Register = uint32_t;       // "r7" in the code; it holds plain bits
using Expression = std::string;  // in OpenCL C, with no effects

inline std::string name_of(Register id) { return text("r{}", id); }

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
  Expression code;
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

// As in PTX's memory model. Each but `weak` is seen by other threads as written, and all at once.
enum class Order : uint8_t {
  weak,
  as_volatile,
  relaxed,
  acquire,
  release,
  acquire_release,
  sequential
};

// The threads for which an Order holds.
enum class Scope : uint8_t { block, device, system };

struct MemoryAccess {
  Space space() const { return address.space; }
  bool is_write() const { return touch != TOUCH_READ; }
  bool needs_check() const { return place != 0 && !address.is_fixed; }

  Address address;
  Touch touch;
  uint32_t bytes;
  Order order = Order::weak;
  Scope scope = Scope::system;
  uint32_t place = 0;          // 0 without checks, and for what only passes arguments
  std::optional<Check> check;  // unless it needs none, or an earlier access's covers it
  std::optional<uint32_t> probe;
};

// What the race detector must know of an access; or of a fence, which has no bytes.
struct Probe {
  Touch touch = TOUCH_READ;
  Order order = Order::weak;
  Scope scope = Scope::system;
  uint32_t bytes = 0;
  uint32_t element_bytes = 0;
  uint32_t place = 0;
  uint32_t range = 0;           // one more than the index of the Range that it comes from
  uint32_t used = 0;            // a bit for each element whose old value is computed with
  uint32_t copied = 0;          // and for each whose value is only stored again
  bool has_neighbours = false;  // that are loaded with it, as the members of a struct are
  bool leaves_frame = false;    // some of those are stored outside the thread's local memory
  bool is_in_library = false;   // CUB, Thrust, libcu++ or cooperative groups
  bool observes = false;        // its thread may act on what it reads
};

// Where a value goes; nowhere if the PTX has "_" there.
using Result = std::optional<Register>;

// The operations. Each of the first four makes its step's one access.

struct Load {
  Type type;                    // of an element
  std::vector<Result> results;  // one for each
  bool is_watched;              // so it must happen as written, and all at once
};

struct Store {
  Type type;
  std::vector<Expression> values;
  bool is_watched;
};

// Each element of a vector is updated on its own.
struct AtomicUpdate {
  Type type;
  std::string_view formula;  // of $1 the old value, $2 the operand and $3 `replacement`
  bool is_integer_sum;
  std::vector<Expression> operands;
  Expression replacement;       // of a compare-and-swap
  std::vector<Result> results;  // the old values; empty if they are not wanted
};

// Of an mbarrier.
struct BarrierUpdate {
  std::string_view formula;  // changes `word` by the operand `b`, and gives the result
  Expression operand;
  Type type;  // of the result
  Result result;
};

// The first access writes shared memory. The second reads global memory: all of it, or in a
// partial copy each of the first `count` bytes, and the rest are zero.
struct AsyncCopy {
  Expression count;
  bool is_partial;
};

// Moves an argument or result of a call. The accesses are in pairs: a read, then a write.
struct FrameCopy {};

// Saves registers in the frame across a recursive call, or restores them. Each has 8 bytes.
struct Spill {
  std::vector<Register> registers;
  Register frame_pointer;
  uint64_t offset;
  bool is_saving;
};

// A call of a function that the driver supplies.
struct RuntimeCall {
  enum class Kind : uint8_t {
    print,
    fail_assertion,
    allocate,
    release,
    cuda_allocate,
    cuda_release
  };

  Kind kind;
  Register frame_pointer;
  std::vector<uint64_t> offsets;  // in the frame, of any result and then the arguments
  uint32_t place = 0;             // if it may stop the kernel
};

struct Fence {
  Order order;
  Scope scope;
  std::optional<uint32_t> probe;
};

// These two hold a thread's part in the collective operation with which its Block ends. After the
// wait, arithmetic finds the thread's ANSWER, and the MEMBERS that took part.

struct BarrierArrival {
  Expression barrier;
  Expression thread_count;  // 0 for all
  Expression vote;
};

// Each is empty unless the Wait and the Exchange need it.
struct WarpArrival {
  Expression value;
  Expression detail;  // the lane that a shuffle reads, or the high word of a value to match
  Expression mask;
};

// These come last in a Block that waits for the warp. They then work on the registers where those
// are saved, so the steps themselves have no code.
struct MatrixExchange {
  std::shared_ptr<const MatrixOperation> operation;
};

using Operation =
    std::variant<std::monostate, Load, Store, AtomicUpdate, BarrierUpdate, AsyncCopy, FrameCopy,
                 Spill, RuntimeCall, Fence, BarrierArrival, WarpArrival, MatrixExchange>;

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

// Of `selp`. A choice is empty unless it is a register.
struct Selection {
  Register condition;
  std::optional<Register> if_true, if_false;
};

struct Step {
  bool has_operation() const { return !std::holds_alternative<std::monostate>(operation); }
  bool uses_saved_state() const { return std::holds_alternative<MatrixExchange>(operation); }

  std::string arithmetic;  // statements of OpenCL C, which run before any operation
  Operation operation;
  std::vector<Register> reads;  // all before the writes
  std::vector<Register> writes;
  bool is_cheap = false;   // and depends only on its reads and on which thread runs it
  bool is_serial = false;  // threads must not run it side by side, as lanes of a vector
  Poll poll = Poll::none;
  std::vector<MemoryAccess> accesses;
  ProvenanceRule provenance_rule;
  std::vector<Formula> formulas;
  std::optional<Selection> selection;  // with checks
};

}  // namespace kerna::ptx
