// A device's memory, kept for reuse when its arrays have gone. A hit makes no driver call.
//
// A program whose sizes keep changing would leave a block of each size behind. So the pool has a
// budget: with the arrays, it holds about twice the most that they ever held at once. A miss that
// would pass it first frees the blocks that have been idle longest. On a CPU the budget is firm,
// since that memory is the whole machine's. On a GPU freeing is slow and waits for the device, so
// it is done only while that is idle, and the budget grows if a freed size is asked for again.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/order/usage.hpp"
#include "support/error.hpp"

namespace kerna {

struct Allocation : Resource {
  // If it was exported or imported; see core/host/ipc.hpp. It outlasts the memory.
  std::unique_ptr<SharedFile> shared_file;
  std::shared_ptr<const backend::Memory> memory;
  kerna_memory kind = KERNA_MEMORY_DEVICE;
  uint64_t bytes = 0;  // as asked for; the memory may have more. 0 if it is wrapped, or a variable
  // A module, for one of its variables. Kernels reach those without naming them, so their order is
  // kept by the module as a whole.
  std::shared_ptr<Resource> parent;
  // Another library's stream has used it, and may go on until the moment that it is released.
  std::atomic<bool> is_lent = false;
  uint64_t release_number = 0;  // in the pool, the lowest has been there longest
};

class Pool {
 public:
  Pool(backend::Context& native, const kerna_device_info& device,
       std::function<bool()> is_device_idle);

  // Prefers memory whose pending work, if any, is on `timeline`.
  std::shared_ptr<Allocation> allocate(uint64_t bytes, kerna_memory kind, const Timeline& timeline);

  // Counts device memory that comes from elsewhere as used, until uncharge(). Fails past the limit.
  void charge(uint64_t bytes);
  void uncharge(uint64_t bytes, kerna_memory kind = KERNA_MEMORY_DEVICE);

  void set_limit(uint64_t bytes);
  void trim();
  kerna_memory_info statistics() const;

 private:
  using Block = std::unique_ptr<Allocation>;
  using Blocks = std::vector<Block>;               // oldest first
  using Size = std::pair<kerna_memory, uint64_t>;  // a kind and a capacity

  struct Account {
    // By how much a new block of that capacity would pass the budget.
    uint64_t excess(uint64_t capacity) const;

    uint64_t used = 0;
    uint64_t pooled = 0;
    uint64_t peak = 0;       // of `used`, since the last trim
    uint64_t refetched = 0;  // freed for the budget, and then needed again
  };

  Block reuse(uint64_t capacity, kerna_memory kind, const Timeline& timeline);
  Block take_from(Blocks& blocks, const Timeline& timeline, bool is_tight);
  Block obtain(uint64_t capacity, kerna_memory kind);
  void keep_to_budget(uint64_t capacity, kerna_memory kind);
  Blocks* oldest_list(const Account& of);
  Block ask_driver(uint64_t capacity, kerna_memory kind);
  void charge_within_limit(uint64_t bytes, kerna_memory kind);
  [[noreturn]] void fail_full(uint64_t bytes, kerna_memory kind) const;
  void put_back(Block block) noexcept;
  bool recall_exported();
  bool recall_lent(uint64_t above_bytes);
  void free_pooled(bool may_wait);
  bool is_crowded() const;
  Account& account(kerna_memory kind) { return kind == KERNA_MEMORY_PINNED ? pinned_ : device_; }

  backend::Context& native_;
  const kerna_device_info& info_;
  const std::function<bool()> is_device_idle_;

  std::mutex recalling_;
  mutable std::mutex mutex_;
  std::map<Size, Blocks> free_;
  std::set<Size> freed_for_budget_;
  uint64_t releases_ = 0;
  int pause_doublings_ = 0;
  Blocks exported_;  // which other processes still map, so they count as used
  Blocks lent_;
  uint64_t lent_bytes_ = 0;
  Account device_;
  Account pinned_;
  uint64_t limit_;
};

// Calls `attempt`, and if memory runs out, calls it again after emptying the pool that `find_pool`
// returns, which may be holding all of it. Emptying a pool can run foreign deleters, so hold no
// lock.
template <class Attempt, class FindPool>
[[gnu::always_inline]] inline auto retry_after_trim(const Attempt& attempt,
                                                    const FindPool& find_pool) {
  try {
    return attempt();
  } catch (const Error& error) {
    if (error.status() != KERNA_ERROR_OUT_OF_MEMORY) throw;
  }
  find_pool()->trim();
  return attempt();
}

}  // namespace kerna
