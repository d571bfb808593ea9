// Which registers are live where. Lowering a recursive call needs it, as do the passes.
#pragma once

#include "ptx/lower/flow.hpp"

namespace kerna::ptx {

// For each of `starts`, the registers that may be read before they are written. Only blocks from
// `first_block` on count, and registers from `first_register` on.
enum class Reach : uint8_t { to_next_wait, to_end };
std::vector<std::vector<Register>> find_live(Flow& flow, const std::vector<BlockId>& starts,
                                             Reach reach, BlockId first_block = 0,
                                             Register first_register = 0);

}  // namespace kerna::ptx
