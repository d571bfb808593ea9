// Which of a launch's earlier accesses PTX's memory model orders before a thread's next one.
//
// One core runs the launch, so one clock serves all. It ticks whenever threads synchronise. What a
// thread knows is then a time for each other thread, warp or block: all that it did earlier is
// ordered. Barriers, which are by far the commonest, only note a time in the block or the warp.
// Fences, atomics and barriers of a few threads pass vector clocks on.
//
// It allows three things beyond the model, since GPUs do and NVIDIA's own examples count on them:
// a barrier after a thread has seen a flag stands for the fence that would acquire it; a volatile
// or atomic access needs no such fence; and a barrier lets any thread release what another fenced.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "emulator/races/vector_clock.hpp"
#include "ptx/lower/needs.hpp"

namespace kerna::races {

// Who made an access, and when.
struct Epoch {
  uint32_t block;
  uint32_t thread;
  Time time;
};

class HappensBefore {
 public:
  // `now` is the time that the next access will have.
  HappensBefore(uint32_t block_threads, const Time& now) : threads_(block_threads), now_(now) {}

  uint32_t block() const { return index_; }
  // Accesses from this time on are not yet told apart by any synchronisation.
  Time last_tick() const { return last_tick_; }
  // Accesses before the first are other blocks'; and from the second on, all are the present one's.
  Time block_start() const { return block_->start; }
  Time last_switch() const { return last_switch_; }
  // The last barriers of the whole block, and of the thread's whole warp.
  Time block_sync() const { return block_->synced; }
  Time warp_sync(uint32_t thread) const { return block_->warps[thread / 32].synced; }

  bool is_ordered(const Epoch& earlier, bool was_read, uint32_t thread, bool is_strong) const;

  void run_block(uint32_t index);
  void end_block();

  void sync_block();
  void arrive(uint32_t barrier, uint32_t warp);
  void pass(uint32_t barrier, uint32_t warps);
  // A shuffle or a vote promises no order of memory, but its lanes have finished their reads.
  void sync_lanes(uint32_t warp, uint32_t lanes, bool orders_writes);
  void fence(uint32_t thread, ptx::Scope scope);

  // The two halves of a volatile or atomic access.
  void observe(uint32_t thread, const ptx::Probe& probe, uint64_t at);
  void publish(uint32_t thread, const ptx::Probe& probe, uint64_t at, bool is_shared);

 private:
  // As far as the block, and as far as the device.
  struct Scoped {
    VectorClock narrow, wide;
  };

  struct Knowledge {
    void join(const Knowledge& other);

    VectorClock known;
    Scoped released;  // by the latest fences, for the flags that follow them
  };

  struct Thread : Knowledge {
    Scoped observed;  // in flags, for the next fence to acquire
  };

  struct Warp {
    Time synced = 0;
    Time met = 0;
  };

  using Flags = std::unordered_map<uint64_t, VectorClock>;  // what each word has had released

  struct Block : Knowledge {
    Time start = 0;
    Time synced = 0;
    std::array<Warp, 32> warps;
    std::vector<Thread> threads;  // empty until one needs more than the above
    std::unordered_map<uint32_t, Knowledge> barriers;
    Flags flags;
  };

  Time tick() { return last_tick_ = now_; }
  Thread& state_of(uint32_t thread);
  uint32_t lanes_of(uint32_t warp) const;
  Knowledge gather(uint32_t warp, uint32_t lanes);
  void scatter(const Knowledge& knowledge, uint32_t warp, uint32_t lanes);
  VectorClock past_of(uint32_t thread);

  const uint32_t threads_;
  const Time& now_;
  Time last_tick_ = 0;
  Time last_switch_ = 0;
  std::unordered_map<uint32_t, Block> blocks_;  // those under way
  uint32_t index_ = 0;
  Block* block_ = nullptr;
  Flags flags_;
};

}  // namespace kerna::races
