// The warp scheduler, which decides which of a block's threads run next.
//
// On a GPU, threads take different branches and still wait for one another: at barriers, at warp
// operations that name some lanes, and in loops that spin on memory. Here one work-item runs a
// whole block, so a thread that waited in place would wait for ever; and lanes that ran in any
// order would not meet again where a warp's do. So the kernel is cut into regions at each point
// where a thread waits, and a thread that reaches one only notes it in `Team::at`. While all
// threads are at the same point, all go on together, as one loop. Once they part, one warp runs
// until it can go no further. Its hindmost lanes go first, and as the points are numbered in the
// order of the code, those catch up with the rest where their branches join. A warp that spins
// gives way to the next, and a barrier that finds all threads at one point brings them together
// again. If no warp can move, the block is deadlocked, and the kernel is stopped.

// Where a region starts, and what a thread waits for before it may run that.
struct Point {
  uchar wait;
  uchar exchange;
  uint place;
  uint first_matrix_operation, last_matrix_operation;
};

constant struct Point points[] = {
#include "generated/points.h"
};

// What the kernel never does need not be compiled.
#define IS_WAIT(wait, kind) (WAITS_USED >> kind & 1 && (wait) == kind)
#define IS_EXCHANGE(exchange, kind) (EXCHANGES_USED >> kind & 1 && (exchange) == kind)
#define IS_SPIN(wait) (IS_WAIT(wait, WAIT_PERHAPS_SPIN) || IS_WAIT(wait, WAIT_LIKELY_SPIN))
#define HAS_ANY_BARRIER (WAITS_USED >> WAIT_BARRIER != 0)
#define PLAIN_LOOP _Pragma("clang loop unroll(disable) vectorize(disable)")
#define EACH_BIT(i, bits) \
  PLAIN_LOOP              \
  for (uint left = (bits), i; left && (i = lowest_lane(left), true); left &= left - 1)

// How many passes of a loop that polls a warp's other lanes will wait for.
#define PATIENCE 4096
#define LIKELY_SPIN_COST (PATIENCE / 4)

struct Barrier {
  uint arrived;  // a bit for each warp
  uint waiting;
  uint expected;  // threads; 0 for all
  uint threads;
  uint votes;
};

#define TEAM_ROW (MAX_BLOCK_THREADS + 32)
struct Team {
  ushort at[TEAM_ROW];
  uint offer[TEAM_ROW], detail[TEAM_ROW], mask[TEAM_ROW], answer[TEAM_ROW], members[TEAM_ROW];
  uint warp;
  uint running;   // its lanes that are yet to take this turn
  uint moves_on;  // to the next warp, after this turn
  uint alive;     // these three have a bit for each warp
  uint parked;
  uint released;
  uint open_barriers;
  uint impatience[32];
  struct Barrier barriers[16];
  uint grid_syncs;  // how often the block has arrived at the grid's barrier
  uint block;       // these two say where a waiting seat goes on
  struct Run run;
  ulong detector;
};
typedef global struct Team* TeamPointer;
typedef char team_fits[sizeof(struct Team) <= TEAM_BYTES ? 1 : -1];

#define OFFER team->offer[thread]
#define DETAIL team->detail[thread]
#define MASK team->mask[thread]
#define ANSWER team->answer[thread]
#define MEMBERS team->members[thread]

HELPER uint lowest_lane(uint lanes) { return popcount(~lanes & lanes - 1); }

// The lane that a shuffle reads; or 32 more than its own, if that lane is out of its segment.
#define SEGMENT(c) ((c) >> 8 & 31)
#define BOUND(lane, c) (int)((lane)&SEGMENT(c) | (c)&31 & ~SEGMENT(c))
HELPER uint lane_within(uint lane, int source, uint c) {
  return source <= BOUND(lane, c) ? source : lane + 32;
}
HELPER uint lane_up(uint lane, uint b, uint c) {
  return (int)(lane - b) >= BOUND(lane, c) ? lane - b : lane + 32;
}
HELPER uint lane_down(uint lane, uint b, uint c) { return lane_within(lane, lane + b, c); }
HELPER uint lane_across(uint lane, uint b, uint c) { return lane_within(lane, lane ^ b, c); }
HELPER uint lane_at(uint lane, uint b, uint c) {
  return lane_within(lane, lane & SEGMENT(c) | b & ~SEGMENT(c), c);
}

#define LANES_WHERE(name, type)                                                             \
  RARE uint name(global const type* values, type wanted) {                                  \
    uint lanes = 0;                                                                         \
    _Pragma("clang loop unroll(disable) vectorize_width(8)")                                \
    for (uint lane = 0; lane < 32; ++lane) lanes |= (uint)(values[lane] == wanted) << lane; \
    return lanes;                                                                           \
  }
LANES_WHERE(lanes_at, ushort)
LANES_WHERE(lanes_with, uint)

#if MATRIX_KINDS_USED
#include "emulator/runtime/matrices.cl"
#endif

// Gives each of these lanes its answer.
RARE void exchange(TeamPointer team, uint kind, ulong base, uint lanes) {
  global const uint* const offer = team->offer + base;
  global const uint* const detail = team->detail + base;
  global uint* const answer = team->answer + base;
  if (kind == EXCHANGE_NONE) return;
#if MATRIX_KINDS_USED
  if (kind == EXCHANGE_MATRIX) {
    constant struct Point* const point = points + team->at[base];
    for (uint i = point->first_matrix_operation; i < point->last_matrix_operation; ++i)
      operate_on_matrices((global uchar*)team + STATE_OFFSET, base, i);
    return;
  }
#endif
  if (IS_EXCHANGE(kind, EXCHANGE_SHUFFLE)) {
    if (lanes == ~0U) {
#pragma clang loop unroll_count(8) vectorize(disable)
      for (uint lane = 0; lane < 32; ++lane) answer[lane] = offer[detail[lane] & 31];
    } else {
      EACH_BIT (lane, lanes)
        answer[lane] = lanes >> detail[lane] & 1 ? offer[detail[lane] & 31] : 0;
    }
    return;
  }
  uint total = kind == EXCHANGE_MINIMUM ? ~0U : 0;
  if (IS_EXCHANGE(kind, EXCHANGE_BALLOT)) total = lanes & lanes_with(offer, 1);
  if (IS_EXCHANGE(kind, EXCHANGE_SUM))
    EACH_BIT (lane, lanes) total += offer[lane];
  if (IS_EXCHANGE(kind, EXCHANGE_MINIMUM))
    EACH_BIT (lane, lanes) total = min(total, offer[lane]);
  if (IS_EXCHANGE(kind, EXCHANGE_OR))
    EACH_BIT (lane, lanes) total |= offer[lane];
  if (IS_EXCHANGE(kind, EXCHANGE_XOR))
    EACH_BIT (lane, lanes) total ^= offer[lane];
  EACH_BIT (lane, lanes) {
    if (IS_EXCHANGE(kind, EXCHANGE_MATCH)) {
      total = lanes & lanes_with(offer, offer[lane]) & lanes_with(detail, detail[lane]);
    }
    answer[lane] = total;
    team->members[base + lane] = lanes;
  }
}

// Tells the race detector of lanes that have waited for one another.
HELPER void note_meeting(TeamPointer team, uint wait, uint kind, uint base, uint lanes) {
  if (wait != WAIT_LANES && wait != WAIT_WARP) return;
  TELL(team->detector,
       wait == WAIT_WARP || kind == EXCHANGE_NONE ? EVENT_SYNC_LANES : EVENT_EXCHANGE, base / 32,
       lanes);
}

// Releases each set of lanes, among or with those of `group`, that has all the lanes in its mask.
// They need not be at the same point, only at the same kind.
HELPER uint release_masks(TeamPointer team, uint base, uint group, uint live, uint kind) {
  uint ready = 0;
  PLAIN_LOOP
  for (uint rest = group; rest;) {
    const uint mask = team->mask[base + lowest_lane(rest)];
    const uint same = lanes_with(team->mask + base, mask);
    const uint needed = mask & live | same & rest;
    bool is_complete = (needed & ~same) == 0;
    EACH_BIT (lane, needed & ~group) {
      constant struct Point* const point = points + team->at[base + lane];
      is_complete &= point->wait == WAIT_LANES && point->exchange == kind;
    }
    if (is_complete) {
      note_meeting(team, WAIT_LANES, kind, base, needed);
      exchange(team, kind, base, needed);
      ready |= needed;
    }
    rest &= ~same;
  }
  return ready;
}

// All of the warp's live lanes are at barriers. Returns those that need not wait.
HELPER uint arrive(TeamPointer team, uint base, uint live) {
  uint id = 0, expected = 0, votes = 0, passing = 0;
  if (HAS_ANY_BARRIER) {
    EACH_BIT (lane, live) {
      const uint wait = points[team->at[base + lane]].wait;
      const uint own_id = wait == WAIT_BLOCK ? 0 : team->detail[base + lane];
      if (lane != lowest_lane(live) && own_id != id) return 0;
      id = own_id;
      if (wait == WAIT_BLOCK) continue;
      expected = team->mask[base + lane];
      votes += team->offer[base + lane];
      passing |= (uint)(wait == WAIT_BARRIER_ARRIVE) << lane;
    }
  }
  global struct Barrier* const barrier = team->barriers + id;
  const uint bit = 1U << base / 32;
  if (!(team->open_barriers >> id & 1)) *barrier = (struct Barrier){0};
  if (barrier->arrived & bit) return 0;  // for the time before, which is not yet complete
  team->open_barriers |= 1U << id;
  barrier->arrived |= bit;
  barrier->expected = expected;
  barrier->threads += popcount(live);
  barrier->votes += votes;
  if (expected != 0) TELL(team->detector, EVENT_ARRIVE, id, base / 32);
  if (passing == live) return live;
  barrier->waiting |= bit;
  team->parked |= bit;
  return 0;
}

HELPER void complete_barriers(TeamPointer team, uint threads) {
  EACH_BIT (id, team->open_barriers) {
    global const struct Barrier* const barrier = team->barriers + id;
    const bool is_for_all = barrier->expected == 0 || barrier->expected >= threads;
    if (is_for_all ? team->alive & ~barrier->arrived
                   : 32 * popcount(barrier->arrived) < barrier->expected)
      continue;
    if (barrier->expected >= threads + 32) continue;
    TELL(team->detector, barrier->expected ? EVENT_PASS : EVENT_SYNC_BLOCK, id, barrier->waiting);
    team->open_barriers &= ~(1U << id);
    team->parked &= ~barrier->waiting;
    team->released |= barrier->waiting;
    if (!HAS_ANY_BARRIER) continue;
    EACH_BIT (warp, barrier->waiting) {
      PLAIN_LOOP
      for (uint thread = 32 * warp; thread < 32 * warp + 32; ++thread) {
        ANSWER = barrier->votes;
        MEMBERS = barrier->threads;
      }
    }
  }
}

// The lanes of the warp at hand that can go on.
HELPER uint choose_lanes(TeamPointer team) {
  const uint warp = team->warp, base = 32 * warp, bit = 1U << warp;
  if (!(team->alive & ~team->parked & bit)) return 0;
  const uint live = ~lanes_at(team->at + base, ENDED);
  if (live == 0) team->alive &= ~bit;
  if (live == 0 || team->released & bit) {
    team->released &= ~bit;
    return live;
  }
  const bool takes_all = team->impatience[warp] >= PATIENCE;
  if (takes_all) team->impatience[warp] = 0;
  uint ready = 0, at_barriers = 0;
  PLAIN_LOOP
  for (uint rest = live; rest && (ready == 0 || takes_all);) {
    uint point = team->at[base + lowest_lane(rest)];
    uint group = lanes_at(team->at + base, point) & rest;
    if (group != rest) {
      EACH_BIT (lane, rest & ~group) point = min(point, (uint)team->at[base + lane]);
      group = lanes_at(team->at + base, point) & rest;
    }
    const uint wait = points[point].wait, kind = points[point].exchange;
    if (wait >= WAIT_BLOCK) {
      at_barriers |= group;
    } else if (IS_WAIT(wait, WAIT_LANES)) {
      ready |= release_masks(team, base, group, live, kind);
    } else if (!IS_WAIT(wait, WAIT_WARP) || group == ~0U) {
      note_meeting(team, wait, kind, base, group);
      exchange(team, kind, base, group);
      ready |= group;
      if (group == live) team->impatience[warp] = 0;
      if (IS_SPIN(wait)) {
        team->impatience[warp] += wait == WAIT_LIKELY_SPIN ? LIKELY_SPIN_COST : 1;
        team->moves_on = true;
      }
    }
    rest &= ~group & ~ready;
  }
  return at_barriers == live ? arrive(team, base, live) : ready;
}

HELPER uint lanes_in_warp(uint base, uint threads) { return low_bits(min(threads - base, 32U)); }

// All threads are at one point. Releases them, unless that takes a closer look.
HELPER bool release_all(TeamPointer team, uint threads) {
  const uint wait = points[team->at[0]].wait, kind = points[team->at[0]].exchange;
  if (wait >= WAIT_BLOCK || IS_WAIT(wait, WAIT_WARP) && threads % 32 != 0) return false;
  if (IS_WAIT(wait, WAIT_LANES)) {
    uint in_all = ~0U;
#pragma clang loop unroll(disable)
    for (ulong thread = 0; thread < threads; ++thread) in_all &= MASK;
    if (in_all != ~0U) return false;
  }
  if (kind == EXCHANGE_NONE && !FINDS_RACES) return true;
  PLAIN_LOOP
  for (uint base = 0; base < threads; base += 32) {
    note_meeting(team, wait, kind, base, lanes_in_warp(base, threads));
    exchange(team, kind, base, lanes_in_warp(base, threads));
  }
  return true;
}

HELPER bool are_all_at_one_point(TeamPointer team, uint threads) {
  PLAIN_LOOP
  for (uint base = 0; base < threads; base += 32) {
    if (lanes_at(team->at + base, team->at[0]) != lanes_in_warp(base, threads)) return false;
  }
  return true;
}

// The run's point is ENDED if the block is done. If the run is empty, its thread can never go on.
RARE struct Run schedule(TeamPointer team, uint threads, bool all_ran, bool is_together) {
  const uint warps = (threads + 31) / 32, all_warps = low_bits(warps);
  if (all_ran) {
    if (is_together && release_all(team, threads)) return (struct Run){team->at[0], 0, threads};
    team->warp = team->running = team->moves_on = team->parked = team->released = 0;
    team->open_barriers = 0;
    team->alive = all_warps;
    PLAIN_LOOP
    for (uint warp = 0; warp < warps; ++warp) team->impatience[warp] = 0;
  }
  PLAIN_LOOP
  for (uint idle = 0; team->running == 0;) {
    if (team->moves_on) team->warp = team->warp + 1 == warps ? 0 : team->warp + 1;
    team->moves_on = false;
    team->running = choose_lanes(team);
    const uint were_open = team->open_barriers;
    complete_barriers(team, threads);
    if (team->running) break;
    if (team->alive == 0) return (struct Run){ENDED};
    team->moves_on = true;
    if (team->open_barriers != were_open) {
      idle = 0;
      if (team->released == all_warps && !team->open_barriers &&
          are_all_at_one_point(team, threads)) {
        return (struct Run){team->at[0], 0, threads};
      }
    } else if (++idle > warps) {
      const uint stuck = team->alive & ~team->parked ? team->alive & ~team->parked : team->alive;
      const uint base = 32 * lowest_lane(stuck);
      const uint thread = base + lowest_lane(~lanes_at(team->at + base, ENDED));
      return (struct Run){team->at[thread], thread, thread};
    }
  }
  const uint base = 32 * team->warp, lane = lowest_lane(team->running);
  const uint point = team->at[base + lane];
  const uint count = lowest_lane(~((lanes_at(team->at + base, point) & team->running) >> lane));
  team->running &= ~(low_bits(count) << lane);
  return (struct Run){point, base + lane, base + lane + count};
}
