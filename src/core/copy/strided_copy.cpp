#include "core/copy/strided_copy.hpp"

#include <cstring>
#include <memory>

namespace kerna {
namespace {

// With its size known when compiled, a run is one load and one store. 0 stands for any size.
template <size_t known_bytes>
void follow(const StridedCopy& loops, uint32_t level, std::byte* to, const std::byte* from) {
  const auto [extent, to_stride, from_stride] = loops.axes[level];
  const size_t bytes = known_bytes != 0 ? known_bytes : loops.run_bytes;
  for (int64_t i = 0; i < extent; ++i) {
    if (level == 0) {
      std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
    } else {
      follow<known_bytes>(loops, level - 1, to + i * to_stride, from + i * from_stride);
    }
  }
}

}  // namespace

StridedCopy::StridedCopy(const Layout& to, const Layout& from) : run_bytes(to.element.bytes) {
  const auto order = axes_by_stride(to);
  for (const uint32_t source : std::span(order).first(to.ndim)) {
    Axis axis{to.extents[source], to.strides[source], from.strides[source]};
    if (axis.extent == 1) continue;
    if (axis.to_stride < 0) {
      to_shift += axis.to_stride * (axis.extent - 1);
      from_shift += axis.from_stride * (axis.extent - 1);
      axis = {axis.extent, -axis.to_stride, -axis.from_stride};
    }
    const Axis inner = ndim == 0 ? Axis{static_cast<int64_t>(run_bytes), 1, 1} : axes[ndim - 1];
    const bool continues_inner = axis.to_stride == inner.to_stride * inner.extent &&
                                 axis.from_stride == inner.from_stride * inner.extent;
    if (!continues_inner) {
      axes[ndim++] = axis;
    } else if (ndim == 0) {
      run_bytes *= static_cast<uint64_t>(axis.extent);
    } else {
      axes[ndim - 1].extent *= axis.extent;
    }
  }
}

void copy_on_host(std::byte* to, const Layout& to_layout, const std::byte* from,
                  const Layout& from_layout) {
  const StridedCopy loops(to_layout, from_layout);
  if (loops.is_one_run()) {
    std::memmove(to + loops.to_shift, from + loops.from_shift, loops.run_bytes);
    return;
  }
  const Reach to_reach = to_layout.reach();
  const Reach from_reach = from_layout.reach();
  if (to + to_reach.low < from + from_reach.high && from + from_reach.low < to + to_reach.high) {
    const Layout packed = to_layout.packed();
    const auto between = std::make_unique_for_overwrite<std::byte[]>(packed.bytes());
    copy_on_host(between.get(), packed, from, from_layout);
    copy_on_host(to, to_layout, between.get(), packed);
    return;
  }
  to += loops.to_shift;
  from += loops.from_shift;
  switch (loops.run_bytes) {
    case 1: return follow<1>(loops, loops.ndim - 1, to, from);
    case 2: return follow<2>(loops, loops.ndim - 1, to, from);
    case 4: return follow<4>(loops, loops.ndim - 1, to, from);
    case 8: return follow<8>(loops, loops.ndim - 1, to, from);
    default: return follow<0>(loops, loops.ndim - 1, to, from);
  }
}

}  // namespace kerna
