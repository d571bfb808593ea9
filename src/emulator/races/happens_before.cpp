#include "emulator/races/happens_before.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace kerna::races {
namespace {

using ptx::Order;
using ptx::Scope;

// A block's keys in a vector clock: its threads, its warps, and then itself.
uint64_t thread_key(uint32_t block, uint32_t thread) { return uint64_t{block} << 11 | thread; }
uint64_t warp_key(uint32_t block, uint32_t warp) {
  return thread_key(block, ptx::MAX_BLOCK_THREADS + warp);
}
uint64_t block_key(uint32_t block) { return warp_key(block, 32); }

bool covers(const VectorClock& clock, const Epoch& epoch) {
  return !clock.is_empty() && (epoch.time < clock.at(block_key(epoch.block)) ||
                               epoch.time < clock.at(thread_key(epoch.block, epoch.thread)) ||
                               epoch.time < clock.at(warp_key(epoch.block, epoch.thread / 32)));
}

void for_each_bit(uint32_t bits, const auto& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
}

void for_each_word(const ptx::Probe& probe, uint64_t at, const auto& visit) {
  for (uint64_t word = at / 4; word * 4 < at + probe.bytes; ++word) visit(word);
}

}  // namespace

void HappensBefore::Knowledge::join(const Knowledge& other) {
  known.join(other.known);
  released.narrow.join(other.released.narrow);
  released.wide.join(other.released.wide);
}

bool HappensBefore::is_ordered(const Epoch& earlier, bool was_read, uint32_t thread,
                               bool is_strong) const {
  if (earlier.block == index_) {
    if (earlier.thread == thread || earlier.time < block_->synced) return true;
    const Warp& warp = block_->warps[thread / 32];
    if ((earlier.thread ^ thread) < 32 && earlier.time < (was_read ? warp.met : warp.synced))
      return true;
  }
  if (covers(block_->known, earlier)) return true;
  if (block_->threads.empty()) return false;
  const Thread& own = block_->threads[thread];
  return covers(own.known, earlier) || (is_strong && (covers(own.observed.narrow, earlier) ||
                                                      covers(own.observed.wide, earlier)));
}

void HappensBefore::run_block(uint32_t index) {
  if (block_ && index == index_) return;
  index_ = index;
  block_ = &blocks_[index];
  last_switch_ = tick();
  if (block_->start == 0) block_->start = last_switch_;
}

void HappensBefore::end_block() {
  blocks_.erase(index_);
  block_ = nullptr;
}

HappensBefore::Thread& HappensBefore::state_of(uint32_t thread) {
  block_->threads.resize(threads_);
  return block_->threads[thread];
}

uint32_t HappensBefore::lanes_of(uint32_t warp) const {
  return ~0U >> (32 - std::min(threads_ - 32 * warp, 32U));
}

HappensBefore::Knowledge HappensBefore::gather(uint32_t warp, uint32_t lanes) {
  Knowledge all;
  if (block_->threads.empty()) return all;
  for_each_bit(lanes, [&](uint32_t lane) {
    const Thread& thread = block_->threads[32 * warp + lane];
    all.join(thread);
    all.known.join(thread.observed.narrow);
    all.known.join(thread.observed.wide);
  });
  return all;
}

void HappensBefore::scatter(const Knowledge& knowledge, uint32_t warp, uint32_t lanes) {
  for_each_bit(lanes, [&](uint32_t lane) { state_of(32 * warp + lane) = {knowledge}; });
}

void HappensBefore::sync_block() {
  for (uint32_t warp = 0; 32 * warp < block_->threads.size(); ++warp) {
    block_->join(gather(warp, lanes_of(warp)));
  }
  block_->threads.clear();
  block_->synced = tick();
}

void HappensBefore::arrive(uint32_t barrier, uint32_t warp) {
  Knowledge& arrived = block_->barriers[barrier];
  arrived.join(gather(warp, lanes_of(warp)));
  arrived.known.raise(warp_key(index_, warp), tick());
}

void HappensBefore::pass(uint32_t barrier, uint32_t warps) {
  const Knowledge arrived = std::exchange(block_->barriers[barrier], {});
  for_each_bit(warps, [&](uint32_t warp) { scatter(arrived, warp, lanes_of(warp)); });
}

void HappensBefore::sync_lanes(uint32_t warp, uint32_t lanes, bool orders_writes) {
  const Time time = block_->warps[warp].met = tick();
  const bool are_all = lanes == lanes_of(warp);
  if (orders_writes && are_all) block_->warps[warp].synced = time;
  const bool needs_clocks = orders_writes && !are_all;
  if (!needs_clocks && block_->threads.empty()) return;
  Knowledge all = gather(warp, lanes);
  for_each_bit(needs_clocks ? lanes : 0,
               [&](uint32_t lane) { all.known.raise(thread_key(index_, 32 * warp + lane), time); });
  scatter(all, warp, lanes);
}

VectorClock HappensBefore::past_of(uint32_t thread) {
  block_->known.raise(block_key(index_), block_->synced);
  VectorClock past = block_->known;
  past.join(state_of(thread).known);
  past.raise(warp_key(index_, thread / 32), block_->warps[thread / 32].synced);
  past.raise(thread_key(index_, thread), tick());
  return past;
}

void HappensBefore::fence(uint32_t thread, Scope scope) {
  Thread& own = state_of(thread);
  own.known.join(std::exchange(own.observed.narrow, {}));
  if (scope != Scope::block) own.known.join(std::exchange(own.observed.wide, {}));
  const VectorClock past = past_of(thread);
  own.released.narrow.join(past);
  if (scope != Scope::block) own.released.wide.join(past);
}

void HappensBefore::observe(uint32_t thread, const ptx::Probe& probe, uint64_t at) {
  const bool acquires = probe.order == Order::acquire || probe.order >= Order::acquire_release;
  const auto take = [&](const Flags& flags, uint64_t word, VectorClock Scoped::*scope) {
    const auto flag = flags.find(word);
    if (flag == flags.end()) return;
    Thread& own = state_of(thread);
    (acquires ? own.known : own.observed.*scope).join(flag->second);
  };
  for_each_word(probe, at, [&](uint64_t word) {
    take(block_->flags, word, &Scoped::narrow);
    if (probe.scope != Scope::block) take(flags_, word, &Scoped::wide);
  });
}

void HappensBefore::publish(uint32_t thread, const ptx::Probe& probe, uint64_t at, bool is_shared) {
  if (block_->threads.empty() && probe.order < Order::release && flags_.empty() &&
      block_->flags.empty() && block_->released.narrow.is_empty())
    return;
  Knowledge own = state_of(thread);
  own.join({.released = block_->released});
  if (probe.order >= Order::release) {
    const VectorClock past = past_of(thread);
    own.join({.released = {past, past}});
  }
  // An atomic update passes on what was released before it. A store starts afresh.
  const auto give = [&](Flags& flags, uint64_t word, const VectorClock& clock) {
    if (probe.touch == ptx::TOUCH_WRITE && probe.bytes >= 4) flags.erase(word);
    if (!clock.is_empty()) flags[word].join(clock);
  };
  for_each_word(probe, at, [&](uint64_t word) {
    give(block_->flags, word, own.released.narrow);
    if (!is_shared && probe.scope != Scope::block) give(flags_, word, own.released.wide);
  });
}

}  // namespace kerna::races
