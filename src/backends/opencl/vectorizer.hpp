// Keeps PoCL's vectoriser from giving wrong results. Seen on PoCL 3.1, 5.0 and 7.1.
//
// PoCL runs a work-group as a loop over its work-items, and tells LLVM that the passes of that loop
// are independent. LLVM then looks for no dependences at all, even within one pass. It joins a
// work-item's accesses to a[2 * i] and a[2 * i + 1] into one, and so moves them past a store to the
// same memory that stands between them.
//
// So a kernel gets the vectorised build only where compile/opencl/memory_use.hpp proves that it has
// no such dependence, and only for launches whose arguments and block keep the proof true. All else
// runs in a scalar build of the same program.
#pragma once

#include "backends/opencl/objects.hpp"
#include "compile/opencl/memory_use.hpp"

namespace kerna::opencl {

inline bool may_be_vectorized(const compile::opencl::MemoryUse& use) {
  return use.is_free_of_dependences && !use.branches_around_barrier;
}

// Whether PoCL may cut a kernel into several loops over its work-items.
bool may_be_cut(const compile::opencl::ProgramUse& use, const Quirks& quirks);

// Has PoCL run the program's work-items one at a time.
void make_scalar(compile::ProgramText& program, bool may_be_cut);

inline bool depends_on_launch(const compile::opencl::MemoryUse& use) {
  return use.needs_row_lanes || !use.must_not_alias.empty();
}

// Launches `vectorized`, unless the launch is one for which `use` proves nothing.
std::unique_ptr<Launcher> guard_launches(
    std::unique_ptr<Launcher> vectorized, const compile::opencl::MemoryUse& use,
    std::function<std::unique_ptr<Launcher>()> make_scalar_one);

}  // namespace kerna::opencl
