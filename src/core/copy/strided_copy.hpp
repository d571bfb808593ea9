// A copy between two layouts of one shape, reduced to the fewest loops.
//
// Each side may have its axes in any order, reversed, or with gaps. A loop for each axis would be
// right, but it moves one element at a time, and a driver copies only contiguous bytes. So the axes
// are sorted by the destination's stride, and turned to run forward there. An axis that, on both
// sides, carries on where the one inside it ends is merged with it. What merges with the element
// itself is the run: the bytes that move at once. If no axis is left, one memcpy or driver call
// does it all; otherwise the host or the copy kernel loops over those that are.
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
