// Writes the kernel's own code.
#pragma once

#include "ptx/emit/translation.hpp"
#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

// Fills in only the regions and their functions.
GeneratedCode emit_regions(const Flow& flow, const std::vector<Region>& regions,
                           const SavedState& state, const Proof& proof, Form form);

}  // namespace kerna::ptx
