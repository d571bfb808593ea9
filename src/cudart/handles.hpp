// The objects behind one kind of handle. A handle is a number that is never used again, so a stale
// one is an error.
#pragma once

#include <map>
#include <memory>

#include "call.hpp"

namespace kerna::cudart {

// Has cudaDeviceReset call this.
void on_reset(std::function<void()> forget);

inline uintptr_t next_handle = 0x1000;

template <class Handle, class Object>
class Handles {
 public:
  // These are never destroyed, since the drivers may have gone by then.
  static Handles& make(const char* kind, cudaError_t code) { return *new Handles(kind, code); }

  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(next_handle += 16);
    objects_[handle] = std::move(object);
    return handle;
  }

  std::shared_ptr<Object> operator[](Handle handle) const {
    const auto found = objects_.find(handle);
    if (found != objects_.end()) return found->second;
    fail(code_, "the ", kind_, handle ? " was destroyed, or never created." : " is null.");
  }

  std::shared_ptr<Object> take(Handle handle) {
    std::shared_ptr<Object> object = (*this)[handle];
    objects_.erase(handle);
    return object;
  }

  bool contains(Handle handle) const { return objects_.contains(handle); }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  Handles(const char* kind, cudaError_t code) : kind_(kind), code_(code) {
    on_reset([this] { objects_.clear(); });
  }

  const char* const kind_;
  const cudaError_t code_;
  std::map<Handle, std::shared_ptr<Object>> objects_;
};

}  // namespace kerna::cudart
