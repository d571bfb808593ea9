// The launch: checked in full, then enqueued, with no allocation and no lock but the stream's.
#pragma once

#include <span>

#include "core/launch/geometry.hpp"
#include "core/launch/launch_check.hpp"
#include "core/module.hpp"

namespace kerna {

void launch(const Function& function, const kerna_launch_config& config, GridUnit unit,
            Stream* stream, std::span<const Given> given);

uint64_t max_cooperative_blocks(const Function& function, kerna_launch_config config);

}  // namespace kerna
