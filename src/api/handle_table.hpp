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
  operation,
  texture,
  code,
  tensor_map
};

inline constexpr int kind_shift = 60;

class alignas(64) Slot {
 public:
  static uint64_t insert(Kind kind, std::shared_ptr<void> object);

  // The handle's slot, which keeps its object until unpin(); or null if the handle is bad.
  static Slot* pin(Kind kind, uint64_t handle) {
    Slot* slot = locate(kind, handle);
    if (!slot) return nullptr;
    uint64_t state = slot->state_.load(std::memory_order_relaxed);
    while (is_live(state, handle)) {
      if (slot->state_.compare_exchange_weak(state, state + 1, std::memory_order_acquire))
        return slot;
    }
    return nullptr;
  }

  // The object of a handle that this thread has announced (see Hazards); or null if it is bad.
  template <class Object>
  static const Object* peek(Kind kind, const void* announced) {
    const auto handle = reinterpret_cast<uintptr_t>(announced);
    const Slot* slot = locate(kind, handle);
    return slot && is_live(slot->state_, handle) ? static_cast<Object*>(slot->object_.get())
                                                 : nullptr;
  }

  // Destroys the objects that were released while a launch had them announced, if it has ended.
  static void recycle_postponed() {
    if (first_postponed_.load(std::memory_order_relaxed)) retry_postponed();
  }

  void unpin() {
    if ((state_.fetch_sub(1, std::memory_order_acq_rel) & index_mask) == 1) recycle();
  }

  // Ends a pinned slot's handle; the object goes with the last pin. False if another thread won.
  bool end() { return (state_.fetch_and(~live_bit) & live_bit) != 0; }

  const std::shared_ptr<void>& object() const { return object_; }

 private:
  // A handle is its kind, a generation and an index. A slot's state has the same kind and
  // generation, and in place of the index, whether the handle is live and how many calls use it.
  static constexpr int index_bits = 26;
  static constexpr uint64_t index_mask = (uint64_t{1} << index_bits) - 1;
  static constexpr uint64_t live_bit = uint64_t{1} << (index_bits - 1);
  static constexpr uint64_t pin_mask = live_bit - 1;
  static constexpr uint64_t page_slots = 4096;

  static Slot* locate(Kind kind, uint64_t handle) {
    if (handle >> kind_shift != static_cast<uint64_t>(kind)) return nullptr;
    const uint64_t index = handle & index_mask;
    Slot* page = pages_[index / page_slots].load(std::memory_order_acquire);
    return page ? page + index % page_slots : nullptr;
  }

  static bool is_live(uint64_t state, uint64_t handle) {
    return (state & ~pin_mask) == ((handle & ~index_mask) | live_bit);
  }

  static void retry_postponed();
  void recycle();

  static inline std::atomic<Slot*> first_postponed_ = nullptr;

  static std::array<std::atomic<Slot*>, (index_mask + 1) / page_slots> pages_;

  std::atomic<uint64_t> state_ = 0;
  std::shared_ptr<void> object_;
  uint64_t index_ = 0;
  Slot* next_ = nullptr;  // that is free, or postponed
};

}  // namespace kerna::api
