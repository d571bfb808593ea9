#include "core/memory/pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/order/captures.hpp"
#include "core/order/retire.hpp"
#include "os/process.hpp"

namespace kerna {
namespace {

constexpr uint64_t mebibyte = 1 << 20;
// With this many blocks of one size busy on other streams, the host is far ahead of the device, and
// more blocks would only waste memory.
constexpr size_t max_busy_blocks = 8;
// Lent memory can be reused only after waiting for the whole device, so it is gathered up first.
constexpr uint64_t max_lent_bytes = 256 * mebibyte;
constexpr uint64_t max_pooled_pinned_bytes = 4096 * mebibyte;
// Added to the budget, so that small arrays of any mix of sizes never meet it.
constexpr uint64_t spare_budget_bytes = 16 * mebibyte;
// A host that runs ahead of a CPU's work would fill memory with blocks that only await their turn.
// It is held back, but not for ever, since that work may be waiting for the host. The pause doubles
// each time that it runs out, so that it comes to match slow work.
constexpr int64_t first_pause_ns = 250'000'000;
constexpr int max_doublings = 6;

// Eight sizes for each power of two, so at most an eighth is wasted, and never more than 2 MiB.
uint64_t capacity_for(uint64_t bytes) {
  const uint64_t step = std::clamp<uint64_t>(std::bit_floor(bytes) / 8, 512, 2 * mebibyte);
  return (bytes + step - 1) / step * step;
}

bool is_unused(Allocation& block) {
  return std::ranges::all_of(block.usage.conflicts(), &Mark::has_happened);
}

bool happen_by(const std::vector<Mark>& marks, const Deadline& deadline) {
  try {
    for (const Mark& mark : marks) mark.wait(deadline);
  } catch (const Error& error) {
    if (error.status() != KERNA_ERROR_TIMEOUT) throw;
    return false;
  }
  return true;
}

}  // namespace

uint64_t Pool::Account::excess(uint64_t capacity) const {
  const uint64_t budget = 2 * std::max(peak, used + capacity) + refetched + spare_budget_bytes;
  return std::max(used + pooled + capacity, budget) - budget;
}

Pool::Pool(backend::Context& native, const kerna_device_info& device,
           std::function<bool()> is_device_idle)
    : native_(native),
      info_(device),
      is_device_idle_(std::move(is_device_idle)),
      limit_(device.memory_bytes) {}

std::shared_ptr<Allocation> Pool::allocate(uint64_t bytes, kerna_memory kind,
                                           const Timeline& timeline) {
  if (bytes > info_.max_allocation_bytes) {
    fail(KERNA_ERROR_OUT_OF_MEMORY, "out of memory: asked for {}, but {} allows {} in one array.",
         byte_count(bytes), info_.id, byte_count(info_.max_allocation_bytes));
  }
  const uint64_t capacity = std::min(capacity_for(bytes), info_.max_allocation_bytes);
  Block block = reuse(capacity, kind, timeline);
  if (!block && recall_exported()) block = reuse(capacity, kind, timeline);
  if (!block && recall_lent(max_lent_bytes)) block = reuse(capacity, kind, timeline);
  if (!block) block = obtain(capacity, kind);
  block->bytes = bytes;
  block->set_private(kind == KERNA_MEMORY_DEVICE);
  block->memory->hand_out(bytes);
  return {block.release(), [this](Allocation* last) { put_back(Block(last)); }};
}

Pool::Block Pool::reuse(uint64_t capacity, kerna_memory kind, const Timeline& timeline) {
  const std::lock_guard lock(mutex_);
  if (kind != KERNA_MEMORY_PINNED && device_.used + capacity > limit_) return nullptr;
  // A block that is too large beats freeing one to make another, while memory is plentiful.
  const bool is_tight = info_.is_cpu && account(kind).excess(capacity) != 0;
  const bool may_waste = is_tight && device_.used + 2 * capacity <= limit_ / 4;
  const Size largest(kind, capacity + (may_waste ? capacity : capacity / 8));
  for (auto list = free_.lower_bound({kind, capacity});
       list != free_.end() && list->first <= largest; ++list) {
    if (Block block = take_from(list->second, timeline, is_tight)) {
      account(kind).pooled -= block->memory->bytes;
      account(kind).used += block->memory->bytes;
      return block;
    }
  }
  return nullptr;
}

// Any block would be safe, since it keeps its uses. But one that another stream is still using
// would make the two streams take turns.
Pool::Block Pool::take_from(Blocks& blocks, const Timeline& timeline, bool is_tight) {
  if (blocks.empty()) return nullptr;
  const size_t oldest_tried = blocks.size() - std::min(blocks.size(), max_busy_blocks);
  size_t end = blocks.size();
  while (end > oldest_tried && !blocks[end - 1]->usage.is_free_for(&timeline)) --end;
  size_t chosen = end - 1;
  if (end == oldest_tried) {
    const bool may_grow = blocks.size() < max_busy_blocks && !is_tight && !is_crowded();
    if (may_grow && !is_unused(*blocks[0])) return nullptr;
    chosen = 0;
  }
  Block block = std::move(blocks[chosen]);
  blocks.erase(blocks.begin() + static_cast<ptrdiff_t>(chosen));
  return block;
}

Pool::Block Pool::obtain(uint64_t capacity, kerna_memory kind) {
  std::unique_lock lock(mutex_);
  const bool should_shrink = is_crowded();
  lock.unlock();
  if (should_shrink) free_pooled(false);
  keep_to_budget(capacity, kind);

  Block block = retry_after_trim([&] { return ask_driver(capacity, kind); }, [&] { return this; });
  lock.lock();
  account(kind).peak = std::max(account(kind).peak, account(kind).used);
  return block;
}

void Pool::keep_to_budget(uint64_t capacity, kerna_memory kind) {
  Account& own = account(kind);
  Blocks unused;  // Freed after the lock is released: the driver may take long.
  std::unique_lock lock(mutex_);
  if (freed_for_budget_.contains({kind, capacity})) own.refetched += capacity;
  if (own.excess(capacity) == 0) return;
  lock.unlock();
  if (!info_.is_cpu && !is_device_idle_()) return;
  lock.lock();
  const Deadline deadline(info_.is_cpu ? first_pause_ns << pause_doublings_ : 0);
  while (Blocks* list = own.excess(capacity) != 0 ? oldest_list(own) : nullptr) {
    auto next = list->begin();
    while (next != list->end() && own.excess(capacity) != 0 &&
           (*next)->usage.is_free_for(nullptr)) {
      const Size size((*next)->kind, (*next)->memory->bytes);
      if (!info_.is_cpu) freed_for_budget_.insert(size);
      unused.push_back(std::move(*next++));
      own.pooled -= size.second;
    }
    if (next != list->begin()) {
      list->erase(list->begin(), next);
      continue;
    }
    const std::vector<Mark> pending = list->front()->usage.conflicts();
    lock.unlock();
    unused.clear();
    const bool have_happened = happen_by(pending, deadline);
    lock.lock();
    if (have_happened) continue;
    pause_doublings_ = std::min(pause_doublings_ + 1, max_doublings);
    return;
  }
}

// The list with the account's oldest block; of those known to be unused, if there are any.
Pool::Blocks* Pool::oldest_list(const Account& of) {
  std::erase_if(free_, [](const auto& list) { return list.second.empty(); });
  const auto rank = [](const Blocks& list) {
    return std::pair(!list.front()->usage.is_free_for(nullptr), list.front()->release_number);
  };
  Blocks* oldest = nullptr;
  for (auto& [size, list] : free_) {
    if (&account(size.first) == &of && (!oldest || rank(list) < rank(*oldest))) oldest = &list;
  }
  return oldest;
}

void Pool::fail_full(uint64_t bytes, kerna_memory kind) const {
  const kerna_memory_info now = statistics();
  if (kind == KERNA_MEMORY_PINNED) {
    fail(KERNA_ERROR_OUT_OF_MEMORY, "out of memory: cannot pin {} beside the {} already pinned.",
         byte_count(bytes), byte_count(now.pinned_bytes));
  }
  if (const uint64_t cap = address_space_limit(); info_.is_cpu && cap < now.limit_bytes) {
    fail(KERNA_ERROR_OUT_OF_MEMORY,
         "out of memory: asked {} for {}; arrays hold {}, and the whole process may map {} (ulimit "
         "-v "
         "or -d). Release some arrays.",
         info_.id, byte_count(bytes), byte_count(now.used_bytes), byte_count(cap));
  }
  fail(KERNA_ERROR_OUT_OF_MEMORY,
       "out of memory: asked {} for {}; arrays hold {}, and the {} is {}. Release some arrays.",
       info_.id, byte_count(bytes), byte_count(now.used_bytes),
       now.limit_bytes < info_.memory_bytes ? "limit" : "total, shared with other programs,",
       byte_count(now.limit_bytes));
}

Pool::Block Pool::ask_driver(uint64_t capacity, kerna_memory kind) {
  auto block = std::make_unique<Allocation>();
  block->kind = kind;
  charge_within_limit(capacity, kind);
  try {
    block->memory = native_.allocate(capacity, kind);
  } catch (const std::exception& failure) {
    uncharge(capacity, kind);
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (!error || error->status() != KERNA_ERROR_OUT_OF_MEMORY) throw;
    fail_full(capacity, kind);
  }
  return block;
}

void Pool::charge_within_limit(uint64_t bytes, kerna_memory kind) {
  std::unique_lock lock(mutex_);
  if (kind != KERNA_MEMORY_PINNED && device_.used + device_.pooled + bytes > limit_) {
    lock.unlock();
    fail_full(bytes, kind);
  }
  account(kind).used += bytes;
}

void Pool::charge(uint64_t bytes) {
  retry_after_trim([&] { charge_within_limit(bytes, KERNA_MEMORY_DEVICE); }, [&] { return this; });
}

void Pool::uncharge(uint64_t bytes, kerna_memory kind) {
  const std::lock_guard lock(mutex_);
  account(kind).used -= bytes;
}

void Pool::put_back(Block block) noexcept {
  if (block->shared_file && !block->shared_file->try_to_end()) {
    const std::lock_guard lock(mutex_);
    return exported_.push_back(std::move(block));
  }
  block->shared_file.reset();
  block->usage.pass_on();
  const uint64_t capacity = block->memory->bytes;
  const std::lock_guard lock(mutex_);
  account(block->kind).used -= capacity;
  account(block->kind).pooled += capacity;
  block->release_number = ++releases_;
  if (block->is_lent) lent_bytes_ += capacity;
  Blocks& list = block->is_lent ? lent_ : free_[{block->kind, capacity}];
  list.push_back(std::move(block));
}

bool Pool::recall_exported() {
  std::unique_lock lock(mutex_);
  Blocks blocks = std::exchange(exported_, {});
  lock.unlock();
  for (Block& block : blocks) put_back(std::move(block));
  return !blocks.empty();
}

bool Pool::recall_lent(uint64_t above_bytes) {
  std::unique_lock lock(mutex_);
  if (lent_bytes_ <= above_bytes) return false;
  lock.unlock();
  if (is_any_stream_captured()) return false;
  // One at a time, so that the first blocks are still the same ones after the wait.
  const std::lock_guard one_recall(recalling_);
  lock.lock();
  const size_t covered = lent_.size();  // Not those that come back during the wait.
  lock.unlock();
  if (covered != 0) native_.synchronize();
  lock.lock();
  for (Block& block : std::span(lent_).first(covered)) {
    block->is_lent = false;
    lent_bytes_ -= block->memory->bytes;
    free_[{block->kind, block->memory->bytes}].push_back(std::move(block));
  }
  std::erase(lent_, nullptr);
  return true;
}

void Pool::free_pooled(bool may_wait) {
  std::vector<Mark> pending;
  std::unique_lock lock(mutex_);
  for (const auto& [key, blocks] : free_) {
    for (const Block& block : blocks) {
      std::ranges::move(block->usage.conflicts(), std::back_inserter(pending));
    }
  }
  lock.unlock();
  for (const Mark& mark : pending) may_wait ? mark.wait({}) : void(mark.has_happened());

  Blocks unused;  // Freed after the lock is released: the driver may take long.
  lock.lock();
  for (auto& [key, blocks] : free_) {
    for (Block& block : blocks) {
      if (!block->usage.is_free_for(nullptr)) continue;
      account(block->kind).pooled -= block->memory->bytes;
      unused.push_back(std::move(block));
    }
    std::erase(blocks, nullptr);
  }
  std::erase_if(free_, [](const auto& list) { return list.second.empty(); });
  lock.unlock();
}

// Idle memory is denied to other libraries, and on a CPU to the whole machine.
bool Pool::is_crowded() const {
  return device_.pooled > limit_ / 4 || pinned_.pooled > max_pooled_pinned_bytes;
}

void Pool::set_limit(uint64_t bytes) {
  std::unique_lock lock(mutex_);
  limit_ = bytes == 0 ? info_.memory_bytes : std::min(bytes, info_.memory_bytes);
  const bool is_over = device_.used + device_.pooled > limit_;
  lock.unlock();
  if (is_over) trim();
}

void Pool::trim() {
  destroy_retired(Sweep::stalling);
  recall_exported();
  recall_lent(0);
  free_pooled(true);
  const std::lock_guard lock(mutex_);
  freed_for_budget_.clear();
  pause_doublings_ = 0;
  for (Account* each : {&device_, &pinned_}) {
    each->peak = each->used;
    each->refetched = 0;
  }
}

kerna_memory_info Pool::statistics() const {
  const std::lock_guard lock(mutex_);
  return {.used_bytes = device_.used,
          .pooled_bytes = device_.pooled,
          .limit_bytes = limit_,
          .pinned_bytes = pinned_.used + pinned_.pooled};
}

}  // namespace kerna
