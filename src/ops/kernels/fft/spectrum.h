// What is done to a spectrum before or after a transform.

KERNA_KERNEL void fft_scale(const KERNA_GLOBAL char* from_base, long from_offset,
                            KERNA_GLOBAL char* to_base, long to_offset, ulong count, Real for_real,
                            Real for_imaginary) {
  KERNA_BEGIN();
  const KERNA_GLOBAL Complex* from = KERNA_AT(const Complex, from_base, from_offset);
  KERNA_GLOBAL Complex* to = KERNA_AT(Complex, to_base, to_offset);
  const Complex factors = pair(for_real, for_imaginary);
#if KERNA_GPU
  // The two arrays may be one, so the compiler cannot start a load before the last store.
  Complex held[RUN];
  KERNA_UNROLL
  for (int i = 0; i < RUN; ++i) {
    if (FIRST_ITEM + i * THREADS < count) held[i] = from[FIRST_ITEM + i * THREADS];
  }
  KERNA_UNROLL
  for (int i = 0; i < RUN; ++i) {
    if (FIRST_ITEM + i * THREADS < count) to[FIRST_ITEM + i * THREADS] = held[i] * factors;
  }
#else
  FOR_ITEMS(item, count) to[item] = from[item] * factors;
#endif
}

// The spectrum has shape (outer, rows, columns, length / 2 + 1, inner). Its planes at frequency 0
// and length / 2 are their own mirror images, so each value there is averaged with the conjugate of
// its image. An item is a place in such a plane, and the first of two images sets both.
KERNA_KERNEL void fft_symmetrize(KERNA_GLOBAL char* base, long offset, ulong count, ulong rows,
                                 ulong columns, ulong length, ulong inner) {
  KERNA_BEGIN();
  const ulong kept = length / 2 + 1;
  FOR_ITEMS(item, count) {
    const ulong line = item / inner;
    const ulong column = line % columns, row = line / columns % rows;
    const ulong image = line - (row * columns + column) + (row == 0 ? 0 : rows - row) * columns +
                        (column == 0 ? 0 : columns - column);
    if (image < line) continue;
    for (ulong k = 0; 2 * k <= length; k += (length + 1) / 2) {
      KERNA_GLOBAL Complex* plane = KERNA_AT(Complex, base, offset) + k * inner + item % inner;
      const Complex a = plane[line * kept * inner], b = plane[image * kept * inner];
      const Complex mean =
          image == line ? pair(a.x, 0) : a * (Real)0.5f + conjugate(b) * (Real)0.5f;
      plane[line * kept * inner] = mean;
      plane[image * kept * inner] = conjugate(mean);
    }
  }
}
