// The thread that sends held launches when their program has turned to something else.
#pragma once

#include <condition_variable>

#include "core/order/gatherer.hpp"
#include "support/weak_list.hpp"

namespace kerna {

class FlushTimer {
 public:
  static FlushTimer& instance();

  // Call before a gatherer first holds a launch. False if the process is ending.
  bool watch(const std::shared_ptr<Gatherer>& gatherer);
  std::vector<std::shared_ptr<Gatherer>> watched() const { return gatherers_.alive(); }

  // Call when a gatherer begins to hold launches.
  void wake() {
    if (!is_awake_) rouse();
  }

 private:
  void rouse();
  void run();
  // Sends what is late, and returns when the next launch will be.
  Gatherer::Clock::time_point make_round();
  void end();

  WeakList<Gatherer> gatherers_;
  std::once_flag started_;
  std::atomic<bool> is_awake_ = true;
  std::atomic<bool> is_in_round_ = false;
  std::atomic<bool> has_ended_ = false;
  std::mutex mutex_;
  std::condition_variable roused_;
};

}  // namespace kerna
