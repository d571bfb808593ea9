// A translated kernel in the block form: each work-item runs whole blocks, thread after thread.

#include "emulator/runtime/basics.cl"

#define SHARED(type, at) (*(global type*)(shared + (at)))
#define SAVED(type, offset) ((global type*)(own + STATE_OFFSET + offset))[thread]
#define IS_SHARED(at) ((at) - (ulong)shared < SHARED_BYTES)
#define FENCE __sync_synchronize()
#define CYCLES __builtin_readcyclecounter()
#define TIME \
  (launch.header.time_at_cycle_0 + (ulong)(CYCLES * (launch.header.time_per_cycle * 0x1p-32)))
#define ENDED 0xFFFF
#if SPINS && FINDS_GRID
#define NOTE_UPDATE(at) team->grid_syncs += (at) == launch.header.grid_workspace + 4
#else
#define NOTE_UPDATE(at)
#endif

// Threads that are next to run, all from the same point.
struct Run {
  uint point;
  uint first;
  uint last;
};

#define BEGIN_THREAD           \
  const uint thread_x = x;     \
  const long thread = row + x; \
  ushort next = ENDED;         \
  DECLARE_FRAME
#if WAITS
#define END_THREAD         \
  team->at[thread] = next; \
  in_any |= next;          \
  in_all &= next;
#else
#define END_THREAD
#endif

#if IS_HUGE
#define UNOPTIMIZED __attribute__((optnone))
#else
#define UNOPTIMIZED
#endif
#if IS_HUGE && !HAS_FUNCTIONS
#define RUNNER RARE UNOPTIMIZED
#else
#define RUNNER HELPER
#endif

#if FINDS_RACES
#include "emulator/runtime/probes.cl"
#else
#define TELL(...)
#endif
#if CAN_STOP || PRINTS
#include "emulator/runtime/reports.cl"
#endif
#if PRINTS
#include "emulator/runtime/printf.cl"
#endif
#if USES_HEAP
#include "emulator/runtime/heap.cl"
#endif
#if SAMPLES
#include "emulator/runtime/textures.cl"
#endif
#if CHECKS
#include "emulator/runtime/checks.cl"
#endif
#if !SWEEPS
#include "emulator/runtime/scheduler.cl"
#elif WAITS
#include "emulator/runtime/sweeper.cl"
#endif
#if SPINS
#include "emulator/runtime/residents.cl"
#endif
#if HAS_FUNCTIONS
#include "emulator/runtime/functions.cl"
#endif

// On a page, so that the race detector finds no two kinds of memory in one.
#define FIRST_SEAT(scratch) \
  ((scratch) + sizeof(struct Claims) + (-((ulong)(scratch) + sizeof(struct Claims)) & 4095))
#define CLAIM ((ulong)atomic_inc(&claims->next) * launch.header.blocks_per_claim)

// Work-items claim blocks in rising order, so a block that waits for an earlier one, as in a
// chained scan, never waits for ever.
RUNNER void run_blocks(struct Launch launch, global uchar* memory, global uchar* scratch,
                       global const struct Range* further_ranges, const ulong WORKER,
                       const ulong WORKERS) {
  volatile global struct Claims* const claims = (global struct Claims*)scratch;
  const uint size_x = launch.header.block[0], size_y = launch.header.block[1];
  const uint size_z = launch.header.block[2], threads = size_x * size_y * size_z;
  const uint grid_x = launch.header.grid[0], grid_y = launch.header.grid[1];
  const ulong blocks = (ulong)grid_x * grid_y * launch.header.grid[2];
  uint block_x, block_y, block_z;
  uint seat = WORKER;
#if FINDS_GRID
  if (launch.header.is_cooperative) launch.header.grid_workspace = (ulong)claims->grid_workspace;
#endif
#if CAN_STOP
  struct Stopping stopping;
#endif
#if CHECKS
  struct Checker checker = {&stopping, memory, further_ranges, launch.header, SHARED_BYTES};
#if RANGES
  for (uint i = 0; i < RANGES; ++i) checker.ranges[i] = launch.ranges[i];
#endif
#endif
  TELL(launch.header.detector, EVENT_START, (ulong)claims, 0);
  while (!claims->is_stopped) {
#if SPINS
    const uint seats = launch.header.seats;
    const uint found = seats ? take_seat(claims, seats, &seat) : SEAT_EMPTY;
    if (found == SEAT_TAKEN) break;
#endif
    global uchar* const own = FIRST_SEAT(scratch) + seat * launch.header.worker_bytes;
    global uchar* const parameters = own + TEAM_BYTES;
    global uchar* const shared = own + SHARED_OFFSET;
    global uchar* const frames = own + launch.header.frames_offset;
#if EXPOSES_PARAMETERS
    for (uint i = 0; i < SLOT_BYTES / 8; ++i) ((global any_ulong*)parameters)[i] = launch.slots[i];
#endif
#if CHECKS
    checker.shared = (ulong)shared, checker.frames = (ulong)frames;
    checker.parameters = (ulong)parameters;
#endif
#if WAITS
    global struct Team* const team = (global struct Team*)own;
    for (uint i = threads; i % 32 != 0; ++i) team->at[i] = ENDED;
#endif
#if FINDS_RACES && !SWEEPS
    team->detector = launch.header.detector;
#endif
#if SPINS
    if (seats && found == SEAT_EMPTY) {
      team->block = atomic_inc(&claims->next);
      team->run = (struct Run){0, 0, threads};
      team->grid_syncs = 0;
      if (team->block >= seats) {
        leave_seat(claims, seat, SEAT_EMPTY);
        continue;
      }
    }
    const ulong claimed = seats ? team->block : CLAIM;
    // Unless the launch is cooperative, what looks like spinning is more likely work.
    uint turns_left = launch.header.is_cooperative ? 8 : 4096;
#else
    const ulong claimed = CLAIM;
#endif
    if (claimed >= blocks) break;
    block_x = claimed % grid_x;
    block_y = claimed / grid_x % grid_y;
    block_z = claimed / grid_x / grid_y;
    for (uint left = min(blocks - claimed, (ulong)launch.header.blocks_per_claim); left; --left) {
      struct Run run = {0, 0, threads};
#if SPINS
      if (seats) run = team->run;
#endif
      TELL(launch.header.detector, EVENT_RUN_BLOCK, block_x + grid_x * (block_y + grid_y * block_z),
           (ulong)own);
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
#include "generated/regions.cl"
          }
          if (++thread_y == size_y) thread_y = 0, ++thread_z;
        }
#if WAITS
        const bool is_together = run.last - run.first == threads && in_any == in_all;
        if (is_together && in_all == ENDED) break;
#if SWEEPS
        const uint done = run.last;
        run = is_together ? (struct Run){in_all, 0, threads} : sweep(team, threads, done);
        if (run.point == ENDED) break;
        if (run.first < done) TELL(launch.header.detector, EVENT_SYNC_BLOCK, 0, 0);
        if (FINDS_RACES && claims->is_stopped) goto finished;
#else
        if (is_together && points[in_all].wait == WAIT_BLOCK) {
          TELL(launch.header.detector, EVENT_SYNC_BLOCK, 0, 0);
          if (FINDS_RACES && claims->is_stopped) goto finished;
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
#if SPINS
        if (seats && IS_SPIN(points[run.point].wait) && --turns_left == 0) {
          const long thread = run.first;
          if (waits_in_vain(claims, team)) STOP(CAUSE_GRID_DEADLOCK, points[run.point].place);
          team->run = run;
          leave_seat(claims, seat++, SEAT_WAITING);
          goto next_claim;
        }
#endif
#endif
#else
        break;
#endif
      }
      TELL(launch.header.detector, EVENT_END_BLOCK, 0, 0);
      if (++block_x == grid_x) {
        block_x = 0;
        if (++block_y == grid_y) block_y = 0, ++block_z;
      }
    }
#if SPINS
    if (seats) note_end(claims, team), leave_seat(claims, seat, SEAT_EMPTY);
  next_claim:;
#endif
  }
#if CAN_STOP
  goto finished;
stopped:
  claims->is_stopped = 1;
  TELL(launch.header.detector, EVENT_STOP, 0, 0);
  report(memory, launch.header, stopping, (uint3)(block_x, block_y, block_z));
#endif
finished:
  TELL(launch.header.detector, EVENT_FINISH, 0, 0);
  if (atomic_inc(&claims->finished_workers) == WORKERS - 1) {
#if SPINS
    clear_seats(claims, launch.header.seats);
#endif
    claims->next = claims->finished_workers = claims->is_stopped = claims->grid_workspace[1] = 0;
  }
}

kernel void KERNEL_NAME(struct Launch launch, global uchar* memory, global uchar* scratch,
                        global const struct Range* further_ranges) {
  run_blocks(launch, memory, scratch, further_ranges, get_global_id(0), get_global_size(0));
}
