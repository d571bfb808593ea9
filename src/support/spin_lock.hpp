// A lock for a few nanoseconds of work: one atomic operation, where a mutex takes two.
#pragma once

#include <atomic>
#include <thread>

namespace kerna {

class SpinLock {
 public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> is_held_ = false;
};

}  // namespace kerna
