#include "os/mapped.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

namespace kerna {

bool is_mapped(uint64_t address) noexcept {
  const auto page_bytes = static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  unsigned char is_resident = 0;
  void* const page = reinterpret_cast<void*>(address - address % page_bytes);
  return mincore(page, 1, &is_resident) == 0 || errno != ENOMEM;
}

}  // namespace kerna
