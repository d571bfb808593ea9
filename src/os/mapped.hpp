// Asks the operating system about an address of this process.
#pragma once

#include <cstdint>

namespace kerna {

// False only if nothing is there, so that touching it would end the process.
bool is_mapped(uint64_t address) noexcept;

}  // namespace kerna
