// Reduce on a CPU. The outer axes are kept, and the middle ones reduced. The one inner axis, which
// may be either, is cut into chunks of `lanes` elements, each lane with a total of its own, so that
// the compiler can use vectors.
//
// A block is one thread, which takes some tasks. A task is one piece of the reduction of a unit: a
// chunk of results, or a single one. If there are several pieces, a second launch joins them in
// pairs, which keeps a long sum exact to a few bits.
KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, KERNA_GLOBAL char* partial_base,
                                long partial_offset, long inner_extent, long lanes,
                                long keeps_inner, long result_count, long length, long steps,
                                long piece_steps, long pieces, long units, long tasks_each,
                                long is_joining KERNA_REPORT) {
  KERNA_BEGIN();
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  KERNA_GLOBAL kerna_totals* partials = KERNA_AT(kerna_totals, partial_base, partial_offset);
  // Of no elements, one lane still holds the result.
  const long room = inner_extent == 0 ? 1 : inner_extent;
  const long chunks = (room + lanes - 1) / lanes;
  const long stop = kerna_least((KERNA_BLOCK + 1) * tasks_each, units * (is_joining ? 1 : pieces));
  kerna_totals totals[KERNA_WIDTH];

  for (long task = KERNA_BLOCK * tasks_each; task < stop; ++task) {
    const long piece = task / units, unit = task % units;
    const long row = keeps_inner ? unit / chunks : unit;
    const long left = keeps_inner ? unit % chunks * lanes : 0;
    const long first_result = keeps_inner ? row * inner_extent + left : row;
    const kerna_place corner = kerna_inner(&call, kerna_outer(&call, origin, row), left);
    long width = kerna_least(lanes, room - left);

    if (is_joining) {
      if (!keeps_inner) width = 1;
      KERNA_GLOBAL kerna_totals* own = partials + first_result;
      for (long count = pieces; count > 1; count = (count + 1) / 2) {
        for (long at = 0; at < count / 2; ++at) {
          KERNA_GLOBAL kerna_totals* to = own + at * result_count;
          KERNA_GLOBAL kerna_totals* from = to + (count + 1) / 2 * result_count;
          KERNA_SCALAR_LOOP
          for (long x = 0; x < width; ++x) to[x] = kerna_combine(&call, to[x], from[x]);
        }
      }
      KERNA_SCALAR_LOOP
      for (long x = 0; x < width; ++x) totals[x] = own[x];
    } else {
      for (long x = 0; x < width; ++x) totals[x] = kerna_neutral(&call);
      const long last = kerna_least((piece + 1) * piece_steps, steps);
      const long per_row = keeps_inner ? 1 : chunks;
      long y = piece * piece_steps / per_row, chunk = piece * piece_steps % per_row;
      for (long step = piece * piece_steps; step < last; ++step) {
        const kerna_place start = kerna_inner(&call, kerna_middle(&call, corner, y), chunk * lanes);
        const long count = kerna_least(width, inner_extent - chunk * lanes);
        for (long x = 0; x < count; ++x) {
          const kerna_totals own = kerna_visit(&call, kerna_lane(&call, start, x));
          totals[x] = kerna_combine(&call, totals[x], own);
        }
        if (++chunk == per_row) chunk = 0, ++y;
      }
      for (; !keeps_inner && width > 1; width = (width + 1) / 2) {
        const long rest = (width + 1) / 2;
        for (long x = 0; x < width / 2; ++x) {
          totals[x] = kerna_combine(&call, totals[x], totals[rest + x]);
        }
      }
    }

    KERNA_SCALAR_LOOP
    for (long x = 0; x < width; ++x) {
      if (is_joining || pieces == 1) {
        kerna_deliver(&call, kerna_lane(&call, corner, x), totals[x], length);
      } else {
        partials[piece * result_count + first_result + x] = totals[x];
      }
    }
  }
}
