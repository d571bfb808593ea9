// Host memory of the caller's that Kerna has page-locked. The driver keeps one list of such ranges
// for all devices, lets none overlap, and counts no users; so this list is the process's too.
#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"
#include "core/backend.hpp"

namespace kerna::cuda {

// Keeps the bytes page-locked while the result lasts. It is null if they are another library's
// pinned memory, or no ordinary memory. Needs the context to be current.
std::shared_ptr<void> register_host_memory(ContextHandle context, const backend::Span& bytes,
                                           bool is_read_only);

// How many of these bytes of host memory one copy may take. The driver refuses a copy that is
// partly in such a range.
uint64_t bytes_before_edge(const void* host, uint64_t bytes);

}  // namespace kerna::cuda
