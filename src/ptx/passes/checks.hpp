// What the emitter needs to know of the checks that add_checks has planned.
#pragma once

#include <unordered_set>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

bool has_checks(const Flow& flow, const Region& region);

// The steps that decide which accesses a region makes, and where. Nothing unless all are cheap.
using Slice = std::unordered_set<const Step*>;
std::optional<Slice> slice_addresses(const Flow& flow, const Region& region);

}  // namespace kerna::ptx
