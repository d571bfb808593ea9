// Gathered launches.
//
// A launch costs the driver over 3 us, and the same launch as a node of a graph about 1. So a
// stream that sees a burst of launches holds them briefly, and sends them as a chain. Nobody must
// be able to tell: only launches on memory that nothing outside Kerna can reach are held, and they
// leave before anything else is asked of their queue.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>

#include "core/order/chains.hpp"
#include "core/order/deferred_error.hpp"

namespace kerna {

// At a sanitizer's pace no launch would ever be held, and so none of this would be checked.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr int host_slowdown = 30;
#else
inline constexpr int host_slowdown = 1;
#endif

struct Access;

// One queue's held launches.
class Gatherer : public std::enable_shared_from_this<Gatherer> {
 public:
  using Clock = std::chrono::steady_clock;

  // How long a launch may be held while the host does something else.
  static constexpr auto max_delay = std::chrono::microseconds(100 * host_slowdown);

  // Null if the driver has no chains, or the environment rules them out. A held launch that the
  // driver refuses goes to `errors`.
  static std::shared_ptr<Gatherer> create(std::shared_ptr<backend::Queue> queue,
                                          DeferredError& errors);

  Gatherer(std::shared_ptr<backend::Queue> queue, DeferredError& errors)
      : queue_(std::move(queue)), errors_(errors) {}

  void launch(std::span<const Access> accesses, const backend::Launch& launch);

  // Ends the burst. On return, the driver has all launches that had returned before the call.
  void flush() noexcept {
    if (const uint32_t burst = burst_.load(std::memory_order_relaxed)) {
      last_burst_.store(burst, std::memory_order_relaxed);
      burst_.store(0, std::memory_order_relaxed);
    }
    if (held_count_.load(std::memory_order_acquire) != 0) lock_and_send();
  }

  // Unlike flush(), this also covers a launch on another thread that has decided to wait.
  void lock_and_send() noexcept;
  // Likewise, and holds none from now on.
  void stop() noexcept;
  void drop_chains();

  // For the timer. Returns when to ask again; or never, if nothing is held.
  Clock::time_point send_if_late(Clock::time_point now) noexcept;

 private:
  bool hold(std::span<const Access> accesses, const backend::Launch& launch);
  bool prepare() noexcept;
  bool has_room_for(const backend::Launch& launch) const;
  void keep(const backend::Launch& launch);
  void send() noexcept;

  const std::shared_ptr<backend::Queue> queue_;
  DeferredError& errors_;
  std::atomic<uint32_t> burst_ = 0;  // launches since anything else was asked of the queue
  std::atomic<uint32_t> last_burst_ = 0;
  std::atomic<size_t> held_count_ = 0;
  std::atomic<Clock::time_point> last_launch_{};
  std::atomic<Clock::time_point> due_ = Clock::time_point::max();

  std::mutex mutex_;  // Held while sending, so that no other work overtakes.
  bool is_stopped_ = false;
  size_t wanted_length_ = Chains::shortest;
  // These never grow past what they reserved, so that they can point to one another.
  std::vector<backend::Launch> held_;
  std::vector<backend::Argument> arguments_;
  std::vector<std::byte> values_;
  Chains chains_;
};

// For all streams of the process.
void send_held_launches();
// Call before unloading a module: a chain names the kernels that it was made with, and last
// carried.
void drop_all_chains();

}  // namespace kerna
