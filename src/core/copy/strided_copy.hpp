// A copy between two layouts of one shape, reduced to the fewest loops.
#pragma once

#include <cstddef>

#include "core/memory/layout.hpp"

namespace kerna {

struct StridedCopy {
  struct Axis {
    int64_t extent;
    int64_t to_stride;
    int64_t from_stride;
  };

  // The layouts must have elements.
  StridedCopy(const Layout& to, const Layout& from);

  bool is_one_run() const { return ndim == 0; }

  // Where the loops start, from each side's first element.
  int64_t to_shift = 0;
  int64_t from_shift = 0;
  uint64_t run_bytes;  // contiguous on both sides
  uint32_t ndim = 0;
  std::array<Axis, KERNA_MAX_DIMS> axes;  // innermost first, with the destination going forward
};

// Copies on the calling thread. The two sides may overlap.
void copy_on_host(std::byte* to, const Layout& to_layout, const std::byte* from,
                  const Layout& from_layout);

}  // namespace kerna
