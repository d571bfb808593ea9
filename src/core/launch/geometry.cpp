#include "core/launch/geometry.hpp"

#include <algorithm>
#include <bit>

#include "support/error.hpp"

namespace kerna {
namespace {

using backend::Dim3;

// Fills a multiprocessor of every GPU, and lets several blocks share one.
constexpr uint64_t usual_block_threads = 256;

Dim3 extents(const uint64_t (&given)[3], uint32_t ndim, const char* what) {
  Dim3 size{1, 1, 1};
  for (uint32_t axis = 0; axis < 3; ++axis) {
    if (axis < ndim) {
      size[axis] = given[axis];
    } else if (given[axis] > 1) {
      fail(KERNA_ERROR_VALUE, "the {} has {} along {}, but ndim is {}.", what, given[axis],
           axis_names[axis], ndim);
    }
  }
  return size;
}

// The largest divisor up to `most`; one that makes whole warps, if there is any.
uint64_t best_divisor(uint64_t threads, uint64_t most, uint64_t warp) {
  const uint64_t step = threads % warp == 0 && most >= warp ? warp : 1;
  uint64_t divisor = std::min(threads, most) / step * step;
  while (threads % divisor != 0) divisor -= step;
  return divisor;
}

Dim3 pick_block(const Dim3& threads, bool may_overshoot, const backend::KernelLimits& kernel,
                const kerna_device_info& device) {
  if (!is_empty(kernel.required_block)) return kernel.required_block;
  Dim3 block{1, 1, 1};
  uint64_t budget = std::min(usual_block_threads, kernel.max_block_threads);
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t most = std::min(budget, device.max_block[axis]);
    // A CPU driver compiles the kernel anew for each block size, so few sizes are best.
    block[axis] = may_overshoot
                      ? std::min(most, std::bit_ceil(std::min(threads[axis], most)))
                      : best_divisor(threads[axis], most, axis == 0 ? device.warp_size : 1);
    budget /= block[axis];
  }
  return block;
}

void check_block(const Dim3& block, uint32_t ndim, const backend::KernelLimits& kernel,
                 const kerna_device_info& device) {
  if (is_empty(block)) {
    fail(KERNA_ERROR_VALUE, "a block of {} has no threads.", spell(block, ndim));
  }
  if (volume(block) > kernel.max_block_threads) {
    const bool is_cut = kernel.max_block_threads < device.max_block_threads;
    fail(KERNA_ERROR_VALUE,
         "a block of {} threads is over the limit of {} for this kernel on {}.{}",
         spell(block, ndim), kernel.max_block_threads, device.id,
         is_cut && device.is_cpu && kernel.private_bytes != 0
             ? text(" Each thread's local arrays take {}.", byte_count(kernel.private_bytes))
             : "");
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    if (block[axis] > device.max_block[axis]) {
      fail(KERNA_ERROR_VALUE, "a block of {} threads is over the limit of {} along {} on {}.",
           spell(block, ndim), device.max_block[axis], axis_names[axis], device.id);
    }
  }
  if (kernel.required_block[0] != 0 && block != kernel.required_block) {
    fail(KERNA_ERROR_VALUE, "the kernel requires a block of {}, not {}.",
         spell(kernel.required_block, 3), spell(block, 3));
  }
}

void check_grid(const Dim3& grid, uint32_t ndim, const backend::Description& device) {
  for (size_t axis = 0; axis < 3; ++axis) {
    if (grid[axis] > device.info.max_grid[axis]) {
      fail(KERNA_ERROR_VALUE, "a grid of {} blocks is over the limit of {} along {} on {}.",
           spell(grid, ndim), device.info.max_grid[axis], axis_names[axis], device.info.id);
    }
  }
  if (volume(grid) > device.max_blocks) {
    fail(KERNA_ERROR_VALUE, "a grid of {} blocks is over the limit of {} in all on {}.",
         spell(grid, ndim), device.max_blocks, device.info.id);
  }
}

Dim3 blocks_for(const Dim3& threads, const Dim3& block, uint32_t ndim, bool may_overshoot) {
  Dim3 grid{};
  for (size_t axis = 0; axis < 3; ++axis) {
    const bool is_ragged = threads[axis] % block[axis] != 0;
    if (is_ragged && !may_overshoot) {
      fail(KERNA_ERROR_VALUE,
           "a block of {} does not divide {} threads. Give one that does, or none, or allow the "
           "launch to overshoot.",
           spell(block, axis < ndim ? ndim : 3), spell(threads, ndim));
    }
    grid[axis] = threads[axis] / block[axis] + (is_ragged ? 1 : 0);
  }
  return grid;
}

}  // namespace

std::string spell(const Dim3& size, uint32_t ndim) {
  return join(std::span(size).first(ndim), "x");
}

uint64_t volume(const Dim3& size) {
  uint64_t product = 0;
  if (__builtin_mul_overflow(size[0], size[1], &product) ||
      __builtin_mul_overflow(product, size[2], &product)) {
    return UINT64_MAX;
  }
  return product;
}

backend::Geometry plan_any_geometry(const kerna_launch_config& config, GridUnit unit,
                                    const backend::KernelLimits& kernel,
                                    const backend::Description& device) {
  if (config.ndim > 3) {
    fail(KERNA_ERROR_VALUE, "a launch has 1 to 3 dimensions, but ndim is {}.", config.ndim);
  }
  const uint32_t ndim = std::max(config.ndim, 1U);
  backend::Geometry geometry{ndim, extents(config.grid, ndim, "grid"),
                             extents(config.block, ndim, "block"), config.shared_bytes};
  Dim3& grid = geometry.grid;
  Dim3& block = geometry.block;
  if (is_empty(grid)) {
    // Sized from an empty array, the block may well be empty too.
    if (!is_empty(block)) check_block(block, ndim, kernel, device.info);
    return geometry;
  }
  const bool may_overshoot = config.may_overshoot != 0;
  if (unit == GridUnit::threads && (config.block[0] | config.block[1] | config.block[2]) == 0) {
    block = pick_block(grid, may_overshoot, kernel, device.info);
    if (!is_empty(kernel.required_block)) geometry.ndim = 3;
  }
  check_block(block, geometry.ndim, kernel, device.info);
  if (unit == GridUnit::threads) grid = blocks_for(grid, block, ndim, may_overshoot);
  check_grid(grid, ndim, device);
  return geometry;
}

}  // namespace kerna
