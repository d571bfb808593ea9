// A square of threads computes a square tile, from slices of a and b in shared memory. Each thread
// has EACH by EACH sums in registers, which lie SIDE apart so that shared reads never conflict.
#define SIDE (THREADS == 256 ? 16 : 8)
#define EACH (ROWS / SIDE)
#define LOADS (ROWS * DEPTH / THREADS)

// Which element of a slice a thread loads. Neighbours take neighbours in the array, either way.
#define PLACE(is_along_depth, load)                           \
  ((is_along_depth) ? ((load)*THREADS + KERNA_THREAD) / DEPTH \
                    : ((load)*THREADS + KERNA_THREAD) % ROWS)
#define TERM(is_along_depth, load)                            \
  ((is_along_depth) ? ((load)*THREADS + KERNA_THREAD) % DEPTH \
                    : ((load)*THREADS + KERNA_THREAD) / ROWS)

KERNA_KERNEL_OF(THREADS, 1) void matmul_tiles(TILE_PARAMETERS) {
  KERNA_SHARED Sum a_slice[DEPTH][ROWS + 1];
  KERNA_SHARED Sum b_slice[DEPTH][COLUMNS + 1];
  KERNA_BEGIN();
  FIND_TILE();
  const bool a_is_along = a_column == 1, b_is_along = b_row == 1;
  const int x = KERNA_THREAD % SIDE, y = KERNA_THREAD / SIDE;

  Sum sums[EACH * EACH];
  KERNA_UNROLL
  for (int i = 0; i < EACH * EACH; ++i) sums[i] = ZERO;

  for (long done = 0; done < terms; done += DEPTH) {
    KERNA_UNROLL
    for (int load = 0; load < LOADS; ++load) {
      const int row = PLACE(a_is_along, load), a_term = TERM(a_is_along, load);
      const int column = PLACE(b_is_along, load), b_term = TERM(b_is_along, load);
      Sum from_a = ZERO, from_b = ZERO;
      if (row < rows && done + a_term < terms) {
        from_a = widened(a[row * a_row + (done + a_term) * a_column]);
      }
      if (column < columns && done + b_term < terms) {
        from_b = widened(b[(done + b_term) * b_row + column * b_column]);
      }
      a_slice[a_term][row] = conjugated_if(conjugates_a, from_a);
      b_slice[b_term][column] = conjugated_if(conjugates_b, from_b);
    }
    kerna_barrier();
    for (int term = 0; term < DEPTH; ++term) {
      KERNA_UNROLL
      for (int i = 0; i < EACH * EACH; ++i) {
        sums[i] = plus_product(sums[i], a_slice[term][i / EACH * SIDE + y],
                               b_slice[term][i % EACH * SIDE + x]);
      }
    }
    kerna_barrier();
  }

  KERNA_UNROLL
  for (int i = 0; i < EACH * EACH; ++i) {
    const int row = i / EACH * SIDE + y, column = i % EACH * SIDE + x;
    if (row < rows && column < columns) {
      STORE_SUM(row, column, sums[i]);
    }
  }
}
