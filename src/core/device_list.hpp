// The one list of devices. Each back end starts when it is first needed, and no sooner.
#pragma once

#include <cstdint>
#include <vector>

#include "core/device.hpp"

namespace kerna {

const std::vector<Device*>& devices_of(kerna_backend backend);

// Fails, with the reason, if the back end has no device.
void check_backend(kerna_backend backend);

uint32_t device_count();
Device& device_at(uint64_t index);

// Null means the default device.
Device& find_device(const char* name);

// Arranges that the process does not exit under a driver thread that is still compiling a kernel.
void settle_before_exit(const Device& device);

}  // namespace kerna
