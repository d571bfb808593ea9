// A device's memory, kept for reuse when its arrays have gone. A hit makes no driver call.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/usage.hpp"

namespace kerna {

struct Allocation : Resource {
  std::shared_ptr<const backend::Memory> memory;
  kerna_memory kind = KERNA_MEMORY_DEVICE;
  uint64_t bytes = 0;  // as asked for; the memory may have more
  // A module, for one of its variables. Kernels reach those without naming them, so their order is
  // kept by the module as a whole.
  std::shared_ptr<Resource> parent;
  // Another library's stream has used it, and may go on until the moment that it is released.
  std::atomic<bool> is_lent = false;
};

class Pool {
 public:
  Pool(backend::Context& native, const kerna_device_info& device);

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
  using Blocks = std::vector<Block>;

  struct Account {
    uint64_t used = 0;
    uint64_t pooled = 0;
  };

  Block reuse(uint64_t capacity, kerna_memory kind, const Timeline& timeline);
  Block take_from(Blocks& blocks, const Timeline& timeline);
  Block obtain(uint64_t capacity, kerna_memory kind);
  Block ask_driver(uint64_t capacity, kerna_memory kind);
  bool try_charge(uint64_t bytes, kerna_memory kind);
  [[noreturn]] void fail_full(uint64_t bytes, kerna_memory kind) const;
  void put_back(Block block) noexcept;
  bool recall_lent(uint64_t above_bytes);
  void free_pooled(bool may_wait);
  bool is_crowded() const;
  Account& account(kerna_memory kind) { return kind == KERNA_MEMORY_PINNED ? pinned_ : device_; }

  backend::Context& native_;
  const kerna_device_info& info_;

  std::mutex recalling_;
  mutable std::mutex mutex_;
  std::map<std::pair<kerna_memory, uint64_t>, Blocks> free_;  // by kind and capacity
  Blocks lent_;
  uint64_t lent_bytes_ = 0;
  Account device_;
  Account pinned_;
  uint64_t limit_;
};

}  // namespace kerna
