// The size of a launch: checked against the limits, and chosen where the caller leaves it open.
#pragma once

#include "core/backend.hpp"

namespace kerna {

enum class GridUnit { blocks, threads };

inline constexpr std::string_view axis_names = "xyz";

// "16x16".
std::string spell(const backend::Dim3& size, uint32_t ndim);

// Saturates, so that a size that overflows is over every limit.
uint64_t volume(const backend::Dim3& size);

backend::Geometry plan_any_geometry(const kerna_launch_config& config, GridUnit unit,
                                    const backend::KernelLimits& kernel,
                                    const backend::Description& device);

inline backend::Geometry plan_geometry(const kerna_launch_config& config, GridUnit unit,
                                       const backend::KernelLimits& kernel,
                                       const backend::Description& device) {
  const auto& grid = config.grid;
  const auto& block = config.block;
  const bool is_plain =
      unit == GridUnit::blocks && (config.ndim | grid[1] | grid[2] | block[1] | block[2]) <= 1 &&
      grid[0] - 1 < device.info.max_grid[0] && block[0] - 1 < kernel.max_block_threads &&
      block[0] <= device.info.max_block[0] && kernel.required_block[0] == 0;
  if (is_plain) return {1, {grid[0], 1, 1}, {block[0], 1, 1}, config.shared_bytes};
  return plan_any_geometry(config, unit, kernel, device);
}

inline bool is_empty(const backend::Dim3& size) {
  return size[0] == 0 || size[1] == 0 || size[2] == 0;
}

}  // namespace kerna
