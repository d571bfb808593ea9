// An error from work whose call has already returned. The next wait on its device fails with it.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

namespace kerna {

class DeferredError {
 public:
  bool is_set() const { return is_set_.load(std::memory_order_relaxed); }

  // Only the first is kept.
  void set(std::exception_ptr error) noexcept {
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::move(error);
    is_set_ = true;
  }

  void deliver() {
    if (!is_set()) return;
    const std::lock_guard lock(mutex_);
    is_set_ = false;
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  std::atomic<bool> is_set_ = false;
  std::mutex mutex_;
  std::exception_ptr error_;
};

}  // namespace kerna
