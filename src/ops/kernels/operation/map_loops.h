// Map on a CPU. A block is one thread, which takes some tiles of rows (middle) and columns (inner).
KERNA_OPERATION void KERNA_NAME(KERNA_PARAMETERS, long columns, long rows, long tile_columns,
                                long tile_rows, long tile_count, long tiles_each KERNA_REPORT) {
  KERNA_BEGIN();
  kerna_call call;
  const kerna_place origin = kerna_bind(&call, KERNA_ARGUMENTS);
  const long across = (columns + tile_columns - 1) / tile_columns;
  const long down = (rows + tile_rows - 1) / tile_rows;
  const long stop = kerna_least((KERNA_BLOCK + 1) * tiles_each, tile_count);
  for (long tile = KERNA_BLOCK * tiles_each; tile < stop; ++tile) {
    const long left = tile % across * tile_columns, top = tile / across % down * tile_rows;
    const long width = kerna_least(tile_columns, columns - left);
    const long bottom = kerna_least(top + tile_rows, rows);
    const kerna_place corner =
        kerna_inner(&call, kerna_outer(&call, origin, tile / across / down), left);
    for (long y = top; y < bottom; ++y) {
      const kerna_place row = kerna_middle(&call, corner, y);
      for (long x = 0; x < width; ++x) kerna_visit(&call, kerna_lane(&call, row, x));
    }
  }
}
