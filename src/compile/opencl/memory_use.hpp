// What can be proved, from its source, of how an OpenCL C kernel uses memory.
//
// No driver tells this, and each fact guards against a wrong result. So whatever is not understood
// counts as the worst case, which is what a MemoryUse starts as.
#pragma once

#include <map>
#include <set>
#include <string>

#include "compile/source/dependencies.hpp"

namespace kerna::compile::opencl {

struct MemoryUse {
  using Pair = std::pair<size_t, size_t>;

  // Between two barriers, no access that a vectoriser might move depends on an earlier store of its
  // work-item, so long as the two parameters of each of the pairs point to different memory.
  bool is_free_of_dependences = false;
  std::set<Pair> must_not_alias;
  // Some accesses do depend on stores, and stay in place only if each lane of a vector is one
  // work-item of a row.
  bool needs_row_lanes = false;

  // Paths with different barriers were found, and code that an optimiser may share between them:
  // both do work before they meet, or they go on to a branch on what one of them assigned.
  bool branches_around_barrier = false;

  std::set<size_t> never_written;  // pointer parameters

  // Of the arrays and structs that were found, less their padding.
  uint64_t private_bytes = 0;
  uint64_t local_bytes = 0;
};

struct ProgramUse {
  MemoryUse of(const std::string& kernel) const {
    return kernels.contains(kernel) ? kernels.at(kernel) : MemoryUse{};
  }

  std::map<std::string, MemoryUse> kernels;
  bool may_have_barriers = true;
  bool may_have_loops = true;
  bool may_have_variables = true;        // that outlast a launch, as OpenCL C 2.0 allows
  bool may_pass_local_to_static = true;  // A static function may take a pointer to __local memory.
};

// Takes time linear in the expanded text.
ProgramUse find_memory_use(const ProgramText& program, const Includes& includes);

}  // namespace kerna::compile::opencl
