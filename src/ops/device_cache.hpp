// What an operation has compiled, for each device and each variant of it.
#pragma once

#include <map>
#include <mutex>
#include <utility>

#include "core/device.hpp"

namespace kerna::ops {

// Entries last as long as the cache. Make a static one with `new`, so that nothing is unloaded at
// exit, when the driver may have gone.
template <class Value, class Key = uint64_t>
class DeviceCache {
 public:
  // `make` returns a Value. It runs with no lock held, since loading a program may run foreign
  // deleters; so two threads may both make one, and the later is dropped.
  template <class Make>
  const Value& get(const Device& device, const Key& key, const Make& make) {
    const std::pair<const Device*, Key> place(&device, key);
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = entries_.find(place); found != entries_.end()) return found->second;
    }
    Value made = make();
    const std::lock_guard lock(mutex_);
    return entries_.try_emplace(place, std::move(made)).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<const Device*, Key>, Value> entries_;
};

}  // namespace kerna::ops
