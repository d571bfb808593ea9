#include "core/order/flush_timer.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "os/process.hpp"

namespace kerna {
namespace {

using Clock = Gatherer::Clock;

constexpr auto never = Clock::time_point::max();
// Waking a thread costs the waker as much as a launch, so this one stays up between bursts.
constexpr auto linger = std::chrono::milliseconds(20);
// A round can be stuck behind a kernel that never ends.
constexpr auto exit_patience = std::chrono::seconds(5);

}  // namespace

FlushTimer& FlushTimer::instance() {
  static auto& timer = *new FlushTimer;
  return timer;
}

bool FlushTimer::watch(const std::shared_ptr<Gatherer>& gatherer) {
  std::call_once(started_, [&] {
    // The driver has started by now, so this runs before its own handlers do.
    if (std::atexit([] { instance().end(); }) != 0) throw std::bad_alloc();
    start_background_thread([this] { run(); });
  });
  gatherers_.add(gatherer);
  return !has_ended_;
}

void FlushTimer::rouse() {
  const std::lock_guard lock(mutex_);
  is_awake_ = true;
  roused_.notify_one();
}

void FlushTimer::run() {
  make_sleeps_precise();
  Clock::time_point last_busy = Clock::now();
  while (!has_ended_) {
    // A launch that is held from now on is due no sooner than this.
    const Clock::time_point latest = Clock::now() + Gatherer::max_delay;
    const bool may_rest = latest - last_busy > linger;
    if (may_rest) is_awake_ = false;  // before the round, so that it or wake() sees each launch
    const Clock::time_point due = make_round();
    if (due == never && may_rest) {
      std::unique_lock lock(mutex_);
      roused_.wait(lock, [&] { return is_awake_.load(); });
      last_busy = Clock::now();
      continue;
    }
    if (may_rest) is_awake_ = true;
    if (due != never) last_busy = latest;
    std::this_thread::sleep_until(std::min(due, latest));
  }
}

Clock::time_point FlushTimer::make_round() {
  Clock::time_point due = never;
  is_in_round_ = true;
  try {
    for (const auto& gatherer : has_ended_ ? decltype(watched()){} : watched()) {
      due = std::min(due, gatherer->send_if_late(Clock::now()));
    }
  } catch (const std::bad_alloc&) {
    due = Clock::now() + Gatherer::max_delay;
  }
  is_in_round_ = false;
  return due;
}

void FlushTimer::end() {
  if (is_forked_child) return;
  has_ended_ = true;
  const Clock::time_point limit = Clock::now() + exit_patience;
  while (is_in_round_) {
    if (Clock::now() > limit) return;
    std::this_thread::sleep_for(Gatherer::max_delay);
  }
  for (const auto& gatherer : watched()) gatherer->stop();
}

}  // namespace kerna
