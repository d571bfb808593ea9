// What the emitter needs to write the checks that add_checks has planned.
#pragma once

#include <unordered_set>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {

bool has_checks(const Flow& flow, const Region& region);

// The step's code, with its checks.
std::string checked_code(const Step& step);

// An expression that is false if the access's check, at that address, surely passes.
std::string test_of(const MemoryAccess& access, std::string_view address);

// The steps that decide which accesses a region makes, and where. Nothing unless all are cheap.
using Slice = std::unordered_set<const Step*>;
std::optional<Slice> slice_addresses(const Flow& flow, const Region& region);

}  // namespace kerna::ptx
