// A kernel between the passes: a graph of blocks, whose steps are already OpenCL C.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ptx/translate/translate.hpp"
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
  static constexpr uint64_t dynamic = 0;  // as a count of bytes: the rest of shared memory

  Space space;      // global or shared
  uint64_t number;  // the index of a Range, or an offset in shared memory
  uint64_t bytes = 0;
  uint32_t place = 0;  // the name of a shared variable
};
using OriginId = uint32_t;

struct Access {
  Space space;
  bool is_write;

  // For the checking mode. The check belongs at `position` in the step's code.
  size_t position = 0;
  std::string check;               // its arguments; empty if none is needed
  std::optional<Register> base;    // that holds the address, give or take a constant
  std::optional<OriginId> origin;  // if it names a variable instead
};

// Which addresses a step's result keeps the origin of.
struct Descent {
  enum class Kind : uint8_t {
    mixes,    // none; and if it reads one, its result might lead anywhere
    forgets,  // none, whatever it reads
    chooses,  // that of all `parents`
    offsets,  // that of one of them, if all else that it reads are numbers
  };

  Kind kind = Kind::mixes;
  std::vector<Register> parents;
  std::optional<OriginId> origin;  // that the step itself names
};

struct Step {
  std::string code;
  std::vector<Register> reads;  // all before the writes
  std::vector<Register> writes;
  bool is_cheap = false;   // and depends only on its reads and on which thread runs it
  bool is_serial = false;  // threads must not run it side by side, as lanes of a vector
  Poll poll = Poll::none;
  std::vector<Access> accesses;
  Descent descent;
};

// What a thread waits for at the end of a block.
enum class Wait : uint8_t {
  none,
  turn,           // nothing: the lanes of a warp that are furthest behind go first
  perhaps_spin,   // likewise at the end of a loop that polls, so others must get a turn too
  likely_spin,    //
  lanes,          // the lanes in its mask
  block,          // barrier 0, with all threads
  barrier,        // any other barrier
  barrier_arrive  // only its own warp
};

// What the threads that waited together then learn from one another.
enum class Exchange : uint8_t { none, shuffle, ballot, match, sum, minimum, bit_or, bit_xor };

struct Block {
  std::vector<Step> steps;
  std::vector<BlockId> next;  // none: the thread ends; several: `selector` holds the index
  Register selector = 0;
  Wait wait = Wait::none;  // if any, nothing else leads to the next block
  Exchange exchange = Exchange::none;
  uint32_t place = 0;  // of the wait
};

struct Flow {
  BlockId add_block() {
    blocks.emplace_back();
    return static_cast<BlockId>(blocks.size() - 1);
  }

  std::string title;                    // for messages
  std::vector<Block> blocks;            // the first is the entry, and nothing leads to it
  std::vector<BlockId> order;           // those that can be reached
  std::vector<uint32_t> register_bits;  // 1 for a predicate
  std::vector<Origin> origins;          // the parameters come first
  Needs needs;
  uint64_t live_steps = 0;         // the work that find_live has done
  uint64_t fixed_frame_bytes = 0;  // without recursion
  bool exposes_frame = false;      // through a generic address
  bool exposes_parameters = false;
  bool is_debug_build = false;
  bool can_stop = false;
  bool prints = false;
  bool samples = false;
};

}  // namespace kerna::ptx
