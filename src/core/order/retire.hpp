// Releasing never waits. A resource whose last owner has gone is kept here until its work has
// ended, and is destroyed inside some later call, with no lock held.
#pragma once

#include <memory>

#include "core/order/usage.hpp"

namespace kerna {

class Device;

// `stalls` names the device if the driver waits for all its work when destroying this resource, as
// CUDA does for modules and textures. Such a resource is kept until that would cost nothing.
void retire(std::unique_ptr<Resource> resource, const Device* stalls) noexcept;

// Keeps a released stream's timeline until this last mark of it has happened.
void retire(Mark last);

// Keeps `owner` until the result is called, which makes no driver call, and then until a later
// sweep.
std::function<void()> releasing_later(std::shared_ptr<const void> owner);

template <class T>
std::shared_ptr<T> retiring(std::unique_ptr<T> resource, const Device* stalls = nullptr) {
  return {resource.release(), [stalls](T* last) { retire(std::unique_ptr<T>(last), stalls); }};
}

enum class Sweep {
  oldest,    // up to the first resource that is still in use; for calls that must be quick
  all,       // after a wait
  stalling,  // even what stalls a device; before making more of that, so that it cannot pile up
};

void destroy_retired(Sweep sweep);

}  // namespace kerna
