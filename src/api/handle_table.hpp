// The table behind every handle. A handle is a slot's number, with a tag that changes each time the
// slot is used again, so a stale or foreign one is recognised without following any pointer.
// Looking one up takes no lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace kerna::api {

// In a handle's top four bits, which no user-space address has set.
enum class Kind : uint8_t {
  device = 1,
  context,
  stream,
  event,
  graph,
  module,
  function,
  array,
  texture
};

inline constexpr int kind_shift = 60;

class alignas(64) Slot {
 public:
  static uint64_t insert(Kind kind, std::shared_ptr<void> object);

  // The handle's slot, which keeps its object until unpin(); or null if the handle is bad.
  static Slot* pin(Kind kind, uint64_t handle) {
    if (handle >> kind_shift != static_cast<uint64_t>(kind)) return nullptr;
    const uint64_t index = handle & index_mask;
    Slot* page = pages_[index / page_slots].load(std::memory_order_acquire);
    if (!page) return nullptr;
    Slot& slot = page[index % page_slots];
    const uint64_t wanted = (handle & ~index_mask) | live_bit;
    uint64_t state = slot.state_.load(std::memory_order_relaxed);
    while ((state & ~pin_mask) == wanted) {
      if (slot.state_.compare_exchange_weak(state, state + 1, std::memory_order_acquire))
        return &slot;
    }
    return nullptr;
  }

  void unpin() {
    if ((state_.fetch_sub(1, std::memory_order_acq_rel) & index_mask) == 1) recycle();
  }

  // Ends a pinned slot's handle; the object goes with the last pin. False if another thread won.
  bool end() { return (state_.fetch_and(~live_bit, std::memory_order_acq_rel) & live_bit) != 0; }

  const std::shared_ptr<void>& object() const { return object_; }

 private:
  // A handle is its kind, a generation and an index. A slot's state has the same kind and
  // generation, and in place of the index, whether the handle is live and how many calls use it.
  static constexpr int index_bits = 26;
  static constexpr uint64_t index_mask = (uint64_t{1} << index_bits) - 1;
  static constexpr uint64_t live_bit = uint64_t{1} << (index_bits - 1);
  static constexpr uint64_t pin_mask = live_bit - 1;
  static constexpr uint64_t page_slots = 4096;

  void recycle();

  static std::array<std::atomic<Slot*>, (index_mask + 1) / page_slots> pages_;

  std::atomic<uint64_t> state_ = 0;
  std::shared_ptr<void> object_;
  uint64_t index_ = 0;
  Slot* next_free_ = nullptr;
};

}  // namespace kerna::api
