// A CPU takes about as long over a small program's kernels as nvcc does over the whole program. But
// nvcc has written their PTX well before it ends, so another core can put them in the cache
// meanwhile.
#pragma once

#include <filesystem>

namespace kerna::cli {

// Waits for PTX in the folder of nvcc's temporary files, and compiles its kernels for the default
// device, if that is a CPU. This starts a driver.
void warm_up(const std::filesystem::path& folder);

}  // namespace kerna::cli
