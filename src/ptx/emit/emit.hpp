// The last pass, which prints.
#pragma once

#include "ptx/emit/translation.hpp"
#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

// The state points into the flow's blocks, which a move leaves in place.
Translation emit(Flow flow, const std::vector<Region>& regions, const SavedState& state,
                 Proof proof, const Settings& settings);

}  // namespace kerna::ptx
