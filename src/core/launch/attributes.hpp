// What a launch needs beyond its size: that which its caller asks for, and that which its code
// does.
#pragma once

#include "core/launch/geometry.hpp"
#include "support/spin_lock.hpp"

namespace kerna {

class AttributePlanner {
 public:
  AttributePlanner(const backend::Kernel& kernel, const backend::Description& device);

  // False for the usual launch, which has no attributes.
  bool has_work(const kerna_launch_config& config) const {
    const auto& [x, y, z] = config.cluster;
    return (x | y | z | config.offset[0] | config.offset[1] | config.offset[2] |
            config.is_cooperative | config.is_dependent | config.has_carveout |
            config.carveout_percent | code_has_needs_) != 0;
  }

  // Checks them and gives them to the launch. A grid that may overshoot grows to whole clusters.
  void plan(const kerna_launch_config& config, GridUnit unit, backend::Launch& launch) const;

  uint64_t max_cooperative_blocks(const kerna_launch_config& config,
                                  const backend::Geometry& geometry) const;

 private:
  struct Sizes {
    bool operator==(const Sizes&) const = default;

    uint64_t block_threads, shared_bytes;
    backend::Dim3 cluster;
  };

  bool has(uint64_t feature) const { return (kernel_.limits.features & feature) != 0; }
  void require(uint64_t feature, const char* what, const char* needed) const;
  backend::Dim3 choose_cluster(const kerna_launch_config& config,
                               const backend::Geometry& geometry) const;
  uint64_t cooperative_limit(const backend::Geometry& geometry, const backend::Dim3& cluster) const;
  backend::Capacity capacity(const backend::Geometry& geometry, const backend::Dim3& cluster) const;

  const backend::Kernel& kernel_;
  const backend::Description& device_;
  const uint32_t code_has_needs_;
  // To ask the driver takes as long as a launch, so its last answer is kept.
  mutable SpinLock lock_;
  mutable std::pair<Sizes, backend::Capacity> last_{};
};

}  // namespace kerna
