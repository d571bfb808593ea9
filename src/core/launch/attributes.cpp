#include "core/launch/attributes.hpp"

#include <algorithm>
#include <mutex>

#include "support/error.hpp"

namespace kerna {
namespace {

using backend::Dim3;
using enum backend::LaunchAttributes::Flag;

// The dimensions up to the last that is not 1.
std::string spell_briefly(const Dim3& size) {
  return spell(size, size[2] != 1 ? 3 : size[1] != 1 ? 2 : 1);
}

void fit_to_clusters(Dim3& grid, const Dim3& cluster, bool may_grow,
                     const kerna_device_info& device) {
  for (size_t axis = 0; axis < 3; ++axis) {
    const uint64_t whole = (grid[axis] + cluster[axis] - 1) / cluster[axis] * cluster[axis];
    if (whole != grid[axis] && !(may_grow && whole <= device.max_grid[axis])) {
      fail(KERNA_ERROR_VALUE,
           "a grid of {} blocks is not a whole number of clusters of {}: along {}, {} does not "
           "divide {}.",
           spell_briefly(grid), spell_briefly(cluster), axis_names[axis], cluster[axis],
           grid[axis]);
    }
    grid[axis] = whole;
  }
}

void check_offset(const kerna_launch_config& config, const backend::Geometry& geometry) {
  const uint32_t ndim = std::max(config.ndim, 1U);
  for (uint32_t axis = 0; axis < 3; ++axis) {
    const uint64_t offset = config.offset[axis];
    if (axis >= ndim && offset != 0) {
      fail(KERNA_ERROR_VALUE, "the offset is {} along {}, but the launch has {}.", offset,
           axis_names[axis], counted(ndim, "dimension"));
    }
    const uint64_t threads = geometry.grid[axis] * geometry.block[axis];
    if (offset > UINT64_MAX - threads) {
      fail(KERNA_ERROR_VALUE, "{} from the offset {} along {} pass the largest index, 2^64 - 2.",
           counted(threads, "thread"), offset, axis_names[axis]);
    }
  }
}

}  // namespace

AttributePlanner::AttributePlanner(const backend::Kernel& kernel,
                                   const backend::Description& device)
    : kernel_(kernel),
      device_(device),
      code_has_needs_(kernel.limits.needs.syncs_grid || kernel.limits.needs_cluster ||
                      !is_empty(kernel.limits.required_cluster)) {}

void AttributePlanner::plan(const kerna_launch_config& config, GridUnit unit,
                            backend::Launch& launch) const {
  const ptx::LaunchNeeds& needs = kernel_.limits.needs;
  backend::Geometry& geometry = launch.geometry;
  backend::LaunchAttributes& attributes = launch.attributes;

  if (config.carveout_percent > 100) {
    fail(KERNA_ERROR_VALUE, "a carve-out is from 0 to 100 percent, not {}.",
         config.carveout_percent);
  }
  if ((config.has_carveout | config.carveout_percent) != 0 && has(KERNA_FEATURE_CARVEOUT)) {
    attributes.flags |= has_carveout;
    attributes.carveout_percent = static_cast<uint8_t>(config.carveout_percent);
  }
  if ((config.offset[0] | config.offset[1] | config.offset[2]) != 0) {
    require(KERNA_FEATURE_OFFSET, "a global offset",
            "OpenCL C, since CUDA's indices have none. Pass it as an argument");
    check_offset(config, geometry);
    attributes.flags |= has_offset;
    std::ranges::copy(config.offset, attributes.offset.begin());
  }
  if (is_empty(geometry.grid)) return;

  const Dim3 cluster = choose_cluster(config, geometry);
  if (!is_empty(cluster)) {
    attributes.flags |= clustered;
    fit_to_clusters(geometry.grid, cluster, unit == GridUnit::threads && config.may_overshoot != 0,
                    device_.info);
    std::ranges::transform(cluster, attributes.cluster.begin(),
                           [](uint64_t blocks) { return static_cast<uint8_t>(blocks); });
  }

  if (config.is_cooperative != 0 || needs.syncs_grid) {
    const uint64_t limit = cooperative_limit(geometry, cluster);
    if (volume(geometry.grid) > limit) {
      fail(KERNA_ERROR_VALUE,
           "{}, so all its blocks must run at once. A grid of {} is too large for that: {} holds "
           "at most {} of {}{}. Launch no more, and let each block loop over the rest.",
           needs.syncs_grid ? "the kernel synchronises its grid" : "the launch is cooperative",
           spell(geometry.grid, geometry.ndim), device_.info.id, counted(limit, "block"),
           counted(volume(geometry.block), "thread"),
           geometry.shared_bytes == 0
               ? ""
               : text(" and {} of shared memory", counted(geometry.shared_bytes, "byte")));
    }
    attributes.flags |= cooperative;
  } else if (config.is_dependent != 0 && needs.early_start != ptx::EarlyStart::never) {
    // A cooperative grid needs the whole device, and so gains nothing from an early start.
    attributes.flags |= dependent;
  }
}

uint64_t AttributePlanner::max_cooperative_blocks(const kerna_launch_config& config,
                                                  const backend::Geometry& geometry) const {
  return cooperative_limit(geometry, choose_cluster(config, geometry));
}

void AttributePlanner::require(uint64_t feature, const char* what, const char* needed) const {
  if (has(feature)) return;
  fail(KERNA_ERROR_UNSUPPORTED, "this kernel cannot have {} on {} ({}): that takes {}.", what,
       device_.info.id, device_.info.name, needed);
}

// All zero for none.
Dim3 AttributePlanner::choose_cluster(const kerna_launch_config& config,
                                      const backend::Geometry& geometry) const {
  const backend::KernelLimits& limits = kernel_.limits;
  const Dim3& required = limits.required_cluster;
  if ((config.cluster[0] | config.cluster[1] | config.cluster[2]) == 0) {
    if (!is_empty(required) || !limits.needs_cluster) return required;
    fail(KERNA_ERROR_VALUE,
         "the kernel runs only in clusters, and leaves their size open. Give the launch one.");
  }
  Dim3 cluster{};
  std::ranges::transform(config.cluster, cluster.begin(),
                         [](uint64_t blocks) { return std::max<uint64_t>(blocks, 1); });
  if (!is_empty(required)) {
    if (cluster == required) return cluster;
    fail(KERNA_ERROR_VALUE, "the kernel's code fixes its cluster at {} blocks, not {}.",
         spell_briefly(required), spell_briefly(cluster));
  }
  if (volume(cluster) == 1 && !has(KERNA_FEATURE_CLUSTERS)) return {};
  require(KERNA_FEATURE_CLUSTERS, "clusters", "a GPU of compute capability 9.0 or later, on CUDA");
  constexpr uint64_t beyond_any_device = 255;
  const Dim3 asked = volume(cluster) <= beyond_any_device ? cluster : Dim3{beyond_any_device, 1, 1};
  const uint64_t limit = capacity(geometry, asked).cluster_blocks;
  if (volume(cluster) <= limit) return cluster;
  fail(KERNA_ERROR_VALUE,
       "a cluster of {} blocks is over the limit of {} for this kernel and block on {}.",
       spell_briefly(cluster), limit, device_.info.id);
}

uint64_t AttributePlanner::cooperative_limit(const backend::Geometry& geometry,
                                             const Dim3& cluster) const {
  require(KERNA_FEATURE_COOPERATIVE, "a cooperative launch", "PTX or CUDA C, on CUDA or a CPU");
  return capacity(geometry, cluster).blocks;
}

backend::Capacity AttributePlanner::capacity(const backend::Geometry& geometry,
                                             const Dim3& cluster) const {
  const Sizes sizes{volume(geometry.block), geometry.shared_bytes, cluster};
  if (const std::lock_guard lock(lock_); last_.first == sizes) return last_.second;
  const backend::Capacity answer =
      kernel_.capacity(sizes.block_threads, sizes.shared_bytes, cluster);
  const std::lock_guard lock(lock_);
  last_ = {sizes, answer};
  return answer;
}

}  // namespace kerna
