// Map on a GPU, where some inputs are transposed. A block reads a square of those down its rows
// (middle) into shared memory, and then works along its columns (inner), so that neighbouring
// threads always touch neighbouring elements. A tile's rows have one more element, to spread a
// column over the banks.
#define KERNA_LINES (KERNA_BLOCK_THREADS / KERNA_WIDTH)

KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, long columns, long rows KERNA_REPORT) {
  KERNA_BEGIN();
  KERNA_SHARED kerna_tile tile;
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  const uint across = (columns + KERNA_WIDTH - 1) / KERNA_WIDTH;
  const uint down = (rows + KERNA_WIDTH - 1) / KERNA_WIDTH;
  const kerna_index left = (kerna_index)(KERNA_BLOCK % across) * KERNA_WIDTH;
  const kerna_index top = (kerna_index)(KERNA_BLOCK / across % down) * KERNA_WIDTH;
  const uint width = kerna_least(KERNA_WIDTH, columns - left);
  const uint height = kerna_least(KERNA_WIDTH, rows - top);
  const uint lane = KERNA_THREAD % KERNA_WIDTH, line = KERNA_THREAD / KERNA_WIDTH;
  const kerna_place corner = kerna_middle(
      &call, kerna_inner(&call, kerna_outer(&call, origin, KERNA_BLOCK / across / down), left),
      top);

  // Past the edge it reads the last element again, since a branch would keep the loads apart.
  const kerna_place row = kerna_middle(&call, corner, kerna_least(lane, height - 1));
  KERNA_UNROLL
  for (uint k = 0; k < KERNA_WIDTH / KERNA_LINES; ++k) {
    const uint x = line + k * KERNA_LINES;
    kerna_fill_tile(&call, kerna_lane(&call, row, kerna_least(x, width - 1)), &tile,
                    x * (KERNA_WIDTH + 1) + lane);
  }
  kerna_barrier();

  const kerna_place column = kerna_lane(&call, corner, lane);
  const uint stop = lane < width ? height : 0;
  uint y = line;
#if KERNA_DEPTH > 1
  KERNA_NO_UNROLL
  for (; y + (KERNA_DEPTH - 1) * KERNA_LINES < stop; y += KERNA_DEPTH * KERNA_LINES) {
    kerna_element elements[KERNA_DEPTH];
    KERNA_UNROLL
    for (uint k = 0; k < KERNA_DEPTH; ++k) {
      kerna_load(&call, kerna_middle(&call, column, y + k * KERNA_LINES), &elements[k]);
      kerna_load_tile(&tile, lane * (KERNA_WIDTH + 1) + y + k * KERNA_LINES, &elements[k]);
    }
    KERNA_UNROLL
    for (uint k = 0; k < KERNA_DEPTH; ++k) {
      kerna_apply(&call, &elements[k]);
      kerna_store(&call, kerna_middle(&call, column, y + k * KERNA_LINES), &elements[k]);
    }
  }
#endif
  KERNA_NO_UNROLL
  for (; y < stop; y += KERNA_LINES) {
    kerna_element element;
    kerna_load(&call, kerna_middle(&call, column, y), &element);
    kerna_load_tile(&tile, lane * (KERNA_WIDTH + 1) + y, &element);
    kerna_apply(&call, &element);
    kerna_store(&call, kerna_middle(&call, column, y), &element);
  }
}
