// Writes the kernel's own code.
#pragma once

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

struct RegionCode {
  std::string functions;  // that `body` calls; see parts.hpp
  std::string body;       // in the block form, a `case` for each region
};

RegionCode emit_regions(const Flow& flow, const std::vector<Region>& regions,
                        const SavedState& state, const Proof& proof, Form form, bool is_optimized);

}  // namespace kerna::ptx
