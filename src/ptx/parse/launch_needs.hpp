// What a kernel's code shows of how it must be launched.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerna::ptx {

struct Module;

// Whether a kernel may start before the one ahead of it has ended. The cache stores these numbers.
enum class EarlyStart : uint8_t {
  never,       // It does not wait for that one, or writes first.
  on_request,  // Only its author knows whether what it does without waiting is safe.
  always,      // Each thread waits, and touches no global memory before that.
};

// As it starts, it assumes nothing but a plain launch.
struct LaunchNeeds {
  bool syncs_grid = false;            // and traps unless its launch is cooperative
  bool grid_counts_clusters = false;  // as with __block_size__
  bool may_store_tensors = true;      // through a tensor map
  EarlyStart early_start = EarlyStart::never;
};

// One for each of the module's functions, in time linear in the module. Fails as read_body does.
std::vector<LaunchNeeds> find_launch_needs(const Module& module, const std::string& name);

}  // namespace kerna::ptx
