// The size of a launch: checked against the limits, and chosen where the caller leaves it open.
#pragma once

#include "core/backend.hpp"

namespace kerna {

enum class GridUnit { blocks, threads };

backend::Geometry plan_geometry(const kerna_launch_config& config, GridUnit unit,
                                const backend::KernelLimits& kernel,
                                const backend::Description& device);

inline bool is_empty(const backend::Dim3& size) {
  return size[0] == 0 || size[1] == 0 || size[2] == 0;
}

}  // namespace kerna
