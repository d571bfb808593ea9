#include "core/pool.hpp"

#include <algorithm>
#include <bit>

#include "core/retire.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

constexpr uint64_t mebibyte = 1 << 20;
// With this many blocks of one size busy on other streams, the host is far ahead of the device, and
// more blocks would only waste memory.
constexpr size_t max_busy_blocks = 8;
// Lent memory can be reused only after waiting for the whole device, so it is gathered up first.
constexpr uint64_t max_lent_bytes = 256 * mebibyte;
constexpr uint64_t max_pooled_pinned_bytes = 4096 * mebibyte;

// Eight sizes for each power of two, so at most an eighth is wasted, and never more than 2 MiB.
uint64_t capacity_for(uint64_t bytes) {
  const uint64_t step = std::clamp<uint64_t>(std::bit_floor(bytes) / 8, 512, 2 * mebibyte);
  return (bytes + step - 1) / step * step;
}

bool is_unused(Allocation& block) {
  return std::ranges::all_of(block.usage.conflicts(), &Mark::has_happened);
}

}  // namespace

Pool::Pool(backend::Context& native, const kerna_device_info& device)
    : native_(native), info_(device), limit_(device.memory_bytes) {}

std::shared_ptr<Allocation> Pool::allocate(uint64_t bytes, kerna_memory kind,
                                           const Timeline& timeline) {
  if (bytes > info_.max_allocation_bytes) {
    fail(KERNA_ERROR_OUT_OF_MEMORY, "out of memory: asked for {}, but {} allows {} in one array.",
         byte_count(bytes), info_.id, byte_count(info_.max_allocation_bytes));
  }
  const uint64_t capacity = std::min(capacity_for(bytes), info_.max_allocation_bytes);
  Block block = reuse(capacity, kind, timeline);
  if (!block && recall_lent(max_lent_bytes)) block = reuse(capacity, kind, timeline);
  if (!block) block = obtain(capacity, kind);
  block->bytes = bytes;
  return {block.release(), [this](Allocation* last) { put_back(Block(last)); }};
}

Pool::Block Pool::reuse(uint64_t capacity, kerna_memory kind, const Timeline& timeline) {
  const std::lock_guard lock(mutex_);
  if (kind != KERNA_MEMORY_PINNED && device_.used + capacity > limit_) return nullptr;
  const std::pair largest(kind, capacity + capacity / 8);
  for (auto list = free_.lower_bound({kind, capacity});
       list != free_.end() && list->first <= largest; ++list) {
    if (Block block = take_from(list->second, timeline)) {
      account(kind).pooled -= block->memory->bytes;
      account(kind).used += block->memory->bytes;
      return block;
    }
  }
  return nullptr;
}

// Any block would be safe, since it keeps its uses. But one that another stream is still using
// would make the two streams take turns.
Pool::Block Pool::take_from(Blocks& blocks, const Timeline& timeline) {
  if (blocks.empty()) return nullptr;
  const size_t oldest_tried = blocks.size() - std::min(blocks.size(), max_busy_blocks);
  size_t end = blocks.size();
  while (end > oldest_tried && !blocks[end - 1]->usage.is_free_for(&timeline)) --end;
  size_t chosen = end - 1;
  if (end == oldest_tried) {
    if (blocks.size() < max_busy_blocks && !is_crowded() && !is_unused(*blocks[0])) return nullptr;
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

  if (Block block = ask_driver(capacity, kind)) return block;
  trim();
  if (Block block = ask_driver(capacity, kind)) return block;
  fail_full(capacity, kind);
}

void Pool::fail_full(uint64_t bytes, kerna_memory kind) const {
  const kerna_memory_info now = statistics();
  if (kind == KERNA_MEMORY_PINNED) {
    fail(KERNA_ERROR_OUT_OF_MEMORY, "out of memory: cannot pin {} beside the {} already pinned.",
         byte_count(bytes), byte_count(now.pinned_bytes));
  }
  fail(KERNA_ERROR_OUT_OF_MEMORY,
       "out of memory: asked {} for {}; arrays hold {}, and the {} is {}. Release some arrays.",
       info_.id, byte_count(bytes), byte_count(now.used_bytes),
       now.limit_bytes < info_.memory_bytes ? "limit" : "total, shared with other programs,",
       byte_count(now.limit_bytes));
}

// Null if memory has run out.
Pool::Block Pool::ask_driver(uint64_t capacity, kerna_memory kind) {
  auto block = std::make_unique<Allocation>();
  block->kind = kind;
  if (!try_charge(capacity, kind)) return nullptr;
  try {
    block->memory = native_.allocate(capacity, kind);
  } catch (const std::exception& failure) {
    uncharge(capacity, kind);
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (!error || error->status() != KERNA_ERROR_OUT_OF_MEMORY) throw;
    return nullptr;
  }
  return block;
}

bool Pool::try_charge(uint64_t bytes, kerna_memory kind) {
  const std::lock_guard lock(mutex_);
  if (kind != KERNA_MEMORY_PINNED && device_.used + device_.pooled + bytes > limit_) return false;
  account(kind).used += bytes;
  return true;
}

void Pool::charge(uint64_t bytes) {
  if (try_charge(bytes, KERNA_MEMORY_DEVICE)) return;
  trim();
  if (!try_charge(bytes, KERNA_MEMORY_DEVICE)) fail_full(bytes, KERNA_MEMORY_DEVICE);
}

void Pool::uncharge(uint64_t bytes, kerna_memory kind) {
  const std::lock_guard lock(mutex_);
  account(kind).used -= bytes;
}

void Pool::put_back(Block block) noexcept {
  block->usage.pass_on();
  const uint64_t capacity = block->memory->bytes;
  const std::lock_guard lock(mutex_);
  account(block->kind).used -= capacity;
  account(block->kind).pooled += capacity;
  if (block->is_lent) lent_bytes_ += capacity;
  Blocks& list = block->is_lent ? lent_ : free_[{block->kind, capacity}];
  list.push_back(std::move(block));
}

bool Pool::recall_lent(uint64_t above_bytes) {
  std::unique_lock lock(mutex_);
  if (lent_bytes_ <= above_bytes) return false;
  lock.unlock();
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
  recall_lent(0);
  free_pooled(true);
}

kerna_memory_info Pool::statistics() const {
  const std::lock_guard lock(mutex_);
  return {.used_bytes = device_.used,
          .pooled_bytes = device_.pooled,
          .limit_bytes = limit_,
          .pinned_bytes = pinned_.used + pinned_.pooled};
}

}  // namespace kerna
