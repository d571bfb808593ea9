// Transforms by the device's library, and the cache of its plans.
#include <algorithm>
#include <list>
#include <mutex>

#include "core/order/retire.hpp"
#include "ops/fft/dense.hpp"

namespace kerna::fft {
namespace {

// Calls note their use of it, so pending work and graphs keep it after the cache has let it go.
struct Plan : Resource {
  const Device* device;
  FftShape shape;
  std::unique_ptr<backend::LibraryPlan> native;
  Stamp stamp;
};

// A plan takes milliseconds to make, and holds device memory outside the pool.
class PlanCache {
 public:
  std::shared_ptr<Plan> get(Device& device, const FftShape& shape) {
    if (auto found = find(device, shape)) return found;
    auto plan = std::make_unique<Plan>();
    plan->device = &device;
    plan->shape = shape;
    const auto make = [&] {
      destroy_retired(Sweep::stalling);
      return device.native().open_library_for(backend::FftCall{shape});
    };
    plan->native = retry_after_trim(make, [&] {
      keep_newest(device, 0);
      return &device.pool();
    });
    keep_newest(device, plans_per_device - 1);
    // Destroying one frees device memory, which waits for all the device's work.
    const std::shared_ptr<Plan> made = retiring(std::move(plan), &device);
    const std::lock_guard lock(mutex_);
    return plans_.emplace_front(made);
  }

 private:
  static constexpr size_t plans_per_device = 32;

  std::shared_ptr<Plan> find(const Device& device, const FftShape& shape) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(
        plans_, [&](const auto& plan) { return plan->device == &device && plan->shape == shape; });
    if (found == plans_.end()) return nullptr;
    plans_.splice(plans_.begin(), plans_, found);
    return *found;
  }

  void keep_newest(const Device& device, size_t count) {
    std::list<std::shared_ptr<Plan>> dropped;  // They go after the lock does.
    const std::lock_guard lock(mutex_);
    size_t seen = 0;
    for (auto next = plans_.begin(); next != plans_.end();) {
      const auto plan = next++;
      if ((*plan)->device == &device && ++seen > count) dropped.splice(dropped.end(), plans_, plan);
    }
  }

  std::mutex mutex_;
  std::list<std::shared_ptr<Plan>> plans_;  // the last used first
};

}  // namespace

void run_by_library(const FftShape& shape, bool is_inverse, const Array& from, const Array& to,
                    Stream& stream) {
  static auto& cache = *new PlanCache;
  const std::shared_ptr<Plan> plan = cache.get(to.device(), shape);
  const Array work = ops::scratch(to, KERNA_UINT8, plan->native->scratch_bytes, stream);
  const backend::FftCall call{shape,      is_inverse,         from.place(),
                              to.place(), plan->native.get(), work.place()};
  // Without scratch, the last access only repeats the one before.
  stream.submit({{plan.get(), all_bytes, false, &plan->stamp},
                 from.access(shape.kind == FftShape::Kind::to_real),
                 to.access(true),
                 (work.is_empty() ? to : work).access(true)},
                backend::LibraryCall(call));
}

}  // namespace kerna::fft
