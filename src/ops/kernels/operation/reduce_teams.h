// Reduce on a GPU. Each reduction is cut into pieces, and a team of threads in one block takes a
// piece. If there are several, they leave partial totals, which a later launch reduces in the same
// way. The order of all that depends on the shapes alone.
//
// Neighbouring threads must read neighbouring elements. So if the inner axes are reduced (and the
// outer ones kept), a team's members are neighbours. If the inner axes are kept (and the middle
// ones reduced), the teams are, and each takes a vector of results.
#if KERNA_KEEPS_INNER
#define KERNA_RESULTS KERNA_WIDTH
#define KERNA_STEP 1
#define KERNA_JOINS 1
#define kerna_kept kerna_inner
#define kerna_reduced kerna_middle
#define KERNA_PARTIAL(result, piece, pieces) ((piece)*result_count + (result))
#else
#define KERNA_RESULTS 1
#define KERNA_STEP KERNA_WIDTH
#define KERNA_JOINS KERNA_DEPTH  // partial totals that a thread loads at once
#define kerna_kept kerna_outer
#define kerna_reduced kerna_inner
#define KERNA_PARTIAL(result, piece, pieces) ((result) * (pieces) + (piece))
#endif

KERNA_INLINE void kerna_add_vector(const kerna_call* call, kerna_place place,
                                   kerna_element* elements, kerna_totals* totals) {
  kerna_totals own[KERNA_WIDTH];
  KERNA_UNROLL
  for (int w = 0; w < KERNA_WIDTH; ++w) own[w] = kerna_apply(call, &elements[w]);
  kerna_store_vector(call, place, elements);
  KERNA_UNROLL
  for (int w = 1; w < KERNA_STEP; ++w) own[0] = kerna_combine(call, own[0], own[w]);
  KERNA_UNROLL
  for (int r = 0; r < KERNA_RESULTS; ++r) totals[r] = kerna_combine(call, totals[r], own[r]);
}

// `count` is of elements; or, if `earlier_base` is not null, of the totals there for each result.
KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, KERNA_GLOBAL const char* earlier_base,
                                long earlier_offset, KERNA_GLOBAL char* partial_base,
                                long partial_offset, long result_count, long length, long count,
                                long piece_count, uint pieces, uint result_blocks,
                                uint team_bits KERNA_REPORT) {
  KERNA_BEGIN();
  KERNA_SHARED kerna_totals shared[KERNA_RESULTS][KERNA_BLOCK_THREADS];
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  const uint team_size = 1 << team_bits, teams = KERNA_BLOCK_THREADS >> team_bits;
  const uint member = KERNA_KEEPS_INNER ? (KERNA_THREAD << team_bits) / KERNA_BLOCK_THREADS
                                        : KERNA_THREAD & (team_size - 1);
  const uint team = KERNA_KEEPS_INNER ? KERNA_THREAD & (teams - 1) : KERNA_THREAD >> team_bits;
  const uint piece = KERNA_BLOCK / result_blocks;
  const kerna_index result =
      ((kerna_index)(KERNA_BLOCK - piece * result_blocks) * teams + team) * KERNA_RESULTS;
  const bool has_work = result < result_count;
  const kerna_place row = kerna_kept(&call, origin, result);
  const kerna_index start = piece * (kerna_index)piece_count;
  const kerna_index stop = has_work ? kerna_least(start + piece_count, count) : 0;

  kerna_totals totals[KERNA_RESULTS];
  KERNA_UNROLL
  for (int r = 0; r < KERNA_RESULTS; ++r) totals[r] = kerna_neutral(&call);

  if (earlier_base) {
    KERNA_GLOBAL const kerna_totals* earlier =
        KERNA_AT(const kerna_totals, earlier_base, earlier_offset);
    KERNA_NO_UNROLL
    for (kerna_index at = start + member; at < stop; at += KERNA_JOINS * team_size) {
      // No load hangs on a branch, so that all are under way at once.
      kerna_totals parts[KERNA_JOINS][KERNA_RESULTS];
      KERNA_UNROLL
      for (int v = 0; v < KERNA_JOINS; ++v) {
        const kerna_index from = at + v * team_size < stop ? at + v * team_size : at;
        KERNA_UNROLL
        for (int r = 0; r < KERNA_RESULTS; ++r) {
          parts[v][r] = earlier[KERNA_PARTIAL(result + r, from, count)];
        }
      }
      KERNA_UNROLL
      for (int v = 0; v < KERNA_JOINS; ++v) {
        if (at + v * team_size >= stop) continue;
        KERNA_UNROLL
        for (int r = 0; r < KERNA_RESULTS; ++r) {
          totals[r] = kerna_combine(&call, totals[r], parts[v][r]);
        }
      }
    }
  } else {
    const kerna_index apart = team_size * KERNA_STEP;
    kerna_index at = start + member * KERNA_STEP;
#if KERNA_DEPTH > 1
    KERNA_NO_UNROLL
    for (; at + (KERNA_DEPTH - 1) * apart + KERNA_STEP <= stop; at += KERNA_DEPTH * apart) {
      kerna_place places[KERNA_DEPTH];
      kerna_element elements[KERNA_DEPTH][KERNA_WIDTH];
      KERNA_UNROLL
      for (int v = 0; v < KERNA_DEPTH; ++v) {
        places[v] = kerna_reduced(&call, row, at + v * apart);
        kerna_load_vector(&call, places[v], elements[v]);
      }
      KERNA_UNROLL
      for (int v = 0; v < KERNA_DEPTH; ++v) kerna_add_vector(&call, places[v], elements[v], totals);
    }
#endif
    KERNA_NO_UNROLL
    for (; at + KERNA_STEP <= stop; at += apart) {
      const kerna_place place = kerna_reduced(&call, row, at);
      kerna_element elements[KERNA_WIDTH];
      kerna_load_vector(&call, place, elements);
      kerna_add_vector(&call, place, elements, totals);
    }
#if KERNA_STEP > 1
    KERNA_NO_UNROLL
    for (; at < stop; ++at) {
      const kerna_totals own = kerna_visit(&call, kerna_reduced(&call, row, at));
      totals[0] = kerna_combine(&call, totals[0], own);
    }
#endif
  }

  // In each round, the upper half of the members that are left hand their totals to the lower.
  KERNA_NO_UNROLL
  for (uint left = team_size / 2; left > 0; left /= 2) {
    const uint giver = KERNA_THREAD + left * (KERNA_KEEPS_INNER ? teams : 1);
    if (member >= left && member < 2 * left) {
      KERNA_UNROLL
      for (int r = 0; r < KERNA_RESULTS; ++r) shared[r][KERNA_THREAD] = totals[r];
    }
    kerna_barrier();
    if (member < left) {
      KERNA_UNROLL
      for (int r = 0; r < KERNA_RESULTS; ++r) {
        totals[r] = kerna_combine(&call, totals[r], shared[r][giver]);
      }
    }
  }

  if (!has_work || member != 0) return;
  KERNA_GLOBAL kerna_totals* partials = KERNA_AT(kerna_totals, partial_base, partial_offset);
  KERNA_UNROLL
  for (int r = 0; r < KERNA_RESULTS; ++r) {
    if (pieces == 1) {
      kerna_deliver(&call, kerna_lane(&call, row, r), totals[r], length);
    } else {
      partials[KERNA_PARTIAL(result + r, piece, pieces)] = totals[r];
    }
  }
}
