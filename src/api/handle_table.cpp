#include "api/handle_table.hpp"

#include <mutex>
#include <utility>

#include "api/hazards.hpp"
#include "support/error.hpp"
#include "support/spin_lock.hpp"

namespace kerna::api {
namespace {

SpinLock free_lock;
Slot* first_free = nullptr;
uint64_t slots_made = 0;

}  // namespace

decltype(Slot::pages_) Slot::pages_;

uint64_t Slot::insert(Kind kind, std::shared_ptr<void> object) {
  std::unique_lock lock(free_lock);
  Slot* slot = first_free;
  if (slot) {
    first_free = slot->next_;
  } else {
    if (slots_made > index_mask) {
      fail(KERNA_ERROR_OUT_OF_MEMORY, "all {} handles are in use; release some.", slots_made);
    }
    std::atomic<Slot*>& page = pages_[slots_made / page_slots];
    if (!page) page = new Slot[page_slots];
    slot = &page.load()[slots_made % page_slots];
    slot->index_ = slots_made++;
  }
  lock.unlock();

  constexpr uint64_t generation_mask = ((uint64_t{1} << kind_shift) - 1) & ~index_mask;
  const uint64_t generation =
      (slot->state_.load(std::memory_order_relaxed) + index_mask + 1) & generation_mask;
  const uint64_t tag = static_cast<uint64_t>(kind) << kind_shift | generation;
  slot->object_ = std::move(object);
  slot->state_.store(tag | live_bit, std::memory_order_release);
  return tag | slot->index_;
}

void Slot::retry_postponed() {
  for (Slot* slot = first_postponed_.exchange(nullptr); slot;)
    std::exchange(slot, slot->next_)->recycle();
}

void Slot::recycle() {
  if (Hazards::is_announced(reinterpret_cast<const void*>(state_ | index_))) {
    next_ = first_postponed_;
    while (!first_postponed_.compare_exchange_weak(next_, this)) {
    }
    return;
  }
  object_.reset();
  const std::lock_guard lock(free_lock);
  next_ = std::exchange(first_free, this);
}

}  // namespace kerna::api
