// A value made on first use, by one thread. If making it throws, the next use tries again.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace kerna {

template <class T>
class Lazy {
 public:
  // `make` returns a unique_ptr or shared_ptr.
  template <class Make>
  const std::shared_ptr<T>& get(Make&& make) {
    if (!is_made_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!value_) value_ = make();
      is_made_.store(true, std::memory_order_release);
    }
    return value_;
  }

  T* peek() const { return is_made_.load(std::memory_order_acquire) ? value_.get() : nullptr; }

 private:
  std::atomic<bool> is_made_ = false;
  std::mutex mutex_;
  std::shared_ptr<T> value_;
};

}  // namespace kerna
