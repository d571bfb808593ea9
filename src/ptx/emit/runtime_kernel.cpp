// The kernel around the regions, in its two forms.
#include "ptx/emit/runtime.hpp"

namespace kerna::ptx::runtime {

// `memory` is null, but the compiler does not know. It can follow an offset from a pointer through
// a loop, and cannot follow an integer that is cast to one.
const char* const basics = R"cl(
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define HELPER static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

#define MAY_ALIAS(type) typedef type __attribute__((may_alias)) any_##type;
#define MAY_ALL_ALIAS(type) MAY_ALIAS(type) MAY_ALIAS(type##2) MAY_ALIAS(type##4) MAY_ALIAS(type##8)
MAY_ALL_ALIAS(uchar) MAY_ALL_ALIAS(ushort) MAY_ALL_ALIAS(uint) MAY_ALL_ALIAS(ulong)

struct Launch {
  struct LaunchHeader header;
  ulong slots[SLOT_BYTES / 8 + 1];
#if RANGES
  struct Range ranges[RANGES];
#endif
};

#define GLOBAL(type, at) (*(global type*)(memory + (at)))
#define PARAMETER(type, at) (*(type*)((uchar*)launch.slots + (at)))
#if HAS_PRIVATE_FRAME
#define LOCAL(type, at) (*(type*)((uchar*)frame + (at)))
#define DECLARE_FRAME ulong frame[FRAME_BYTES / 8 + 1] __attribute__((aligned(32)));
#define IS_LOCAL(at) false
#else
#define LOCAL(type, at) (*(global type*)(frame + (at)))
#define DECLARE_FRAME global uchar* const frame = frames + (WAITS ? thread * FRAME_BYTES : 0);
#define IS_LOCAL(at) ((at) - (ulong)frame < FRAME_BYTES)
#endif
#define IS_GLOBAL(at) (!IS_SHARED(at) && !IS_LOCAL(at))
#define SHARED_BYTES (STATIC_SHARED_BYTES + launch.header.dynamic_shared_bytes)
#define LANE ((uint)thread & 31)
)cl";

const char* const thread_form = R"cl(
#define IS_SHARED(at) false
#define FENCE mem_fence(CLK_GLOBAL_MEM_FENCE)
#define WORKER 0
#define WORKERS 1
#define BEGIN_THREAD \
  const uint thread_x = get_local_id(0), thread_y = get_local_id(1), thread_z = get_local_id(2); \
  const uint size_x = get_local_size(0), size_y = get_local_size(1), size_z = get_local_size(2); \
  const uint block_x = get_group_id(0), block_y = get_group_id(1), block_z = get_group_id(2); \
  const uint thread = thread_x + size_x * (thread_y + size_y * thread_z); \
  DECLARE_FRAME
)cl";

const char* const block_form = R"cl(
#define SHARED(type, at) (*(global type*)(shared + (at)))
#define SAVED(type, offset) ((global type*)(own + STATE_OFFSET + offset))[thread]
#define IS_SHARED(at) ((at) - (ulong)shared < SHARED_BYTES)
#define FENCE __sync_synchronize()
#define CYCLES __builtin_readcyclecounter()
#define TIME (launch.header.time_at_cycle_0 + (ulong)(CYCLES * (launch.header.time_per_cycle * 0x1p-32)))
#define ENDED 0xFFFF

// Threads that are next to run, all from the same point.
struct Run {
  uint point;
  uint first;
  uint last;
};

#define BEGIN_THREAD \
  const uint thread_x = x; \
  const long thread = row + x; \
  ushort next = ENDED; \
  DECLARE_FRAME
#if WAITS
#define END_THREAD team->at[thread] = next; in_any |= next; in_all &= next;
#else
#define END_THREAD
#endif
)cl";

// Around the functions of a large kernel, whose code uses the same names as that in run_blocks.
const char* const functions_start = R"cl(
#define EACH_IN_ROW(X) \
  X(global uchar*, memory) X(global uchar*, own) X(global uchar*, frames) X(ulong, WORKER) X(ulong, WORKERS) \
  X(uint, size_x) X(uint, size_y) X(uint, size_z) X(uint, block_x) X(uint, block_y) X(uint, block_z) \
  X(uint, thread_y) X(uint, thread_z) X(long, row) X(int, first_x) X(int, last_x)
#define AS_MEMBER(type, name) type name;
#define AS_VALUE(type, name) name,
#define AS_LOCAL(type, name) type const name = here->name;
struct Row {
  EACH_IN_ROW(AS_MEMBER)
  void *stopping_pointer, *checker_pointer;
};

#if CAN_STOP
#define STOPPING_POINTER &stopping
#define ON_STOP goto stopped;
#else
#define STOPPING_POINTER 0
#define ON_STOP
#endif
#if CHECKS
#define CHECKER_POINTER &checker
#else
#define CHECKER_POINTER 0
#endif

#define FUNCTION(type, name, ...) \
  RARE type name(const struct Launch* restrict launch_pointer, const struct Row* restrict here, ##__VA_ARGS__) { \
    EACH_IN_ROW(AS_LOCAL) \
    global uchar* const parameters = own + TEAM_BYTES; \
    global uchar* const shared = own + SHARED_OFFSET; \
    global struct Team* const team = (global struct Team*)own;

#define REGION_FUNCTION(name) FUNCTION(long, name) ushort in_any = 0, in_all = ENDED;
#define END_REGION_FUNCTION return (long)in_any << 16 | in_all; stopped: return -1; }
#define CALL_REGION(name) { \
  const struct Row here = {EACH_IN_ROW(AS_VALUE) STOPPING_POINTER, CHECKER_POINTER}; \
  const long reached = name(&launch, &here); \
  if (reached < 0) { ON_STOP } \
  in_any |= reached >> 16, in_all &= reached; \
}

#define HAS_LEFT 0x80000000
#define HAS_STOPPED 0xFFFFFFFF
#define PART_FUNCTION(name) FUNCTION(uint, name, ulong* restrict kept, int x, uint from) BEGIN_THREAD
#define END_PART_FUNCTION return HAS_LEFT | next; stopped: return HAS_STOPPED; }
#define CALL_PART(name) to = name(launch_pointer, here, kept, x, to); continue;
#define LEAVE_PARTS if (to == HAS_STOPPED) goto stopped; next = to; break;

#define launch (*launch_pointer)
#define stopping (*(struct Stopping*)here->stopping_pointer)
#define checker (*(struct Checker*)here->checker_pointer)
)cl";

const char* const functions_end = R"cl(
#undef launch
#undef stopping
#undef checker
)cl";

// Work-items claim blocks in rising order, so a block that waits for an earlier one, as in a
// chained scan, never waits for ever.
const char* const block_kernel_start = R"cl(
#if IS_HUGE
RARE __attribute__((optnone))
#else
HELPER
#endif
void run_blocks(struct Launch launch, global uchar* memory, global uchar* scratch,
                global const struct Range* further_ranges, const ulong WORKER, const ulong WORKERS) {
  volatile global struct Claims* const claims = (global struct Claims*)scratch;
  global uchar* const own = scratch + sizeof(struct Claims) + WORKER * launch.header.worker_bytes;
  global uchar* const parameters = own + TEAM_BYTES;
  global uchar* const shared = own + SHARED_OFFSET;
  global uchar* const frames = own + launch.header.frames_offset;
  const uint size_x = launch.header.block[0], size_y = launch.header.block[1];
  const uint size_z = launch.header.block[2], threads = size_x * size_y * size_z;
  const uint grid_x = launch.header.grid[0], grid_y = launch.header.grid[1];
  const ulong blocks = (ulong)grid_x * grid_y * launch.header.grid[2];
  uint block_x, block_y, block_z;
#if EXPOSES_PARAMETERS
  for (uint i = 0; i < SLOT_BYTES / 8; ++i) ((global any_ulong*)parameters)[i] = launch.slots[i];
#endif
#if CAN_STOP
  struct Stopping stopping;
#endif
#if CHECKS
  struct Checker checker = {&stopping, memory, further_ranges, launch.header, (ulong)shared,
                            SHARED_BYTES, (ulong)frames, (ulong)parameters};
#if RANGES
  for (uint i = 0; i < RANGES; ++i) checker.ranges[i] = launch.ranges[i];
#endif
#endif
#if WAITS
  global struct Team* const team = (global struct Team*)own;
  for (uint i = threads; i % 32 != 0; ++i) team->at[i] = ENDED;
#endif
  while (!claims->is_stopped) {
    const ulong claimed = (ulong)atomic_inc(&claims->next) * launch.header.blocks_per_claim;
    if (claimed >= blocks) break;
    block_x = claimed % grid_x;
    block_y = claimed / grid_x % grid_y;
    block_z = claimed / grid_x / grid_y;
    for (uint left = min(blocks - claimed, (ulong)launch.header.blocks_per_claim); left; --left) {
      struct Run run = {0, 0, threads};
      for (;;) {
        ushort in_any = 0, in_all = ENDED;
        uint thread_y = 0, thread_z = 0;
        long row = 0;
        if (run.first >= size_x) {
          row = run.first / size_x * size_x;
          thread_y = run.first / size_x % size_y;
          thread_z = run.first / size_x / size_y;
        }
        for (; row < run.last; row += size_x) {
          const int first_x = run.first > row ? run.first - row : 0;
          const int last_x = run.last - row < size_x ? run.last - row : size_x;
          switch (run.point) {
)cl";

const char* const block_kernel_end = R"cl(
          }
          if (++thread_y == size_y) thread_y = 0, ++thread_z;
        }
#if WAITS
        const bool is_together = run.last - run.first == threads && in_any == in_all;
        if (is_together && in_all == ENDED) break;
#if SWEEPS
        run = is_together ? (struct Run){in_all, 0, threads} : sweep(team, threads, run.last);
        if (run.point == ENDED) break;
#else
        if (is_together && points[in_all].wait == WAIT_BLOCK) {
          run.point = in_all;
          continue;
        }
        if (claims->is_stopped) goto finished;
        run = schedule(team, threads, run.last - run.first == threads, is_together);
        if (run.point == ENDED) break;
        if (run.first == run.last) {
          const long thread = run.first;
          STOP(CAUSE_DEADLOCK, points[run.point].place);
        }
#endif
#else
        break;
#endif
      }
      if (++block_x == grid_x) {
        block_x = 0;
        if (++block_y == grid_y) block_y = 0, ++block_z;
      }
    }
  }
#if CAN_STOP
  goto finished;
stopped:
  claims->is_stopped = 1;
  report(memory, launch.header, stopping, (uint3)(block_x, block_y, block_z));
finished:
#endif
  if (atomic_inc(&claims->finished_workers) == WORKERS - 1) {
    claims->next = claims->finished_workers = claims->is_stopped = 0;
  }
}

kernel void KERNEL_NAME(struct Launch launch, global uchar* memory, global uchar* scratch,
                        global const struct Range* further_ranges) {
  run_blocks(launch, memory, scratch, further_ranges, get_global_id(0), get_global_size(0));
}
)cl";

}  // namespace kerna::ptx::runtime
