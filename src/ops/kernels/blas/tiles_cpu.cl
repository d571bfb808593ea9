// One work-item computes a tile. It copies slices of a and b into its own memory, whatever their
// type and strides, and then keeps BAND rows of one vector in registers while it runs through them.
//
// That inner loop knows only real numbers. A complex row of a becomes two rows, and b keeps its
// parts side by side, so the four products of parts are summed apart, and joined at the end.
#define PARTS (IS_COMPLEX ? 2 : 1)
#define BAND 6

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
#if PART_BYTES == 4
#define LANES 16
#else
#define LANES 8
#endif
typedef JOIN(PART, LANES) Vector;

#define VECTORS (COLUMNS * PARTS / LANES)
// With one vector more, a column of the slice does not crowd into a few sets of the cache.
#define B_WIDTH ((VECTORS + 1) * LANES)

// Copies `lines` by `length` elements. An imaginary part goes `apart` after its real one.
static inline __attribute__((always_inline)) void pack(Part* to, int to_line, int to_step,
                                                       int apart, const __global Stored* from,
                                                       long from_line, long from_step, int lines,
                                                       int length, int conjugates) {
  for (int line = 0; line < lines; ++line, to += to_line, from += from_line) {
    int i = 0;
#if !IS_COMPLEX
    if (sizeof(Stored) == sizeof(Part) && to_step == 1 && from_step == 1) {
      for (; i + LANES <= length; i += LANES) {
        *(Vector*)(to + i) = JOIN(vload, LANES)(0, (const __global Part*)(from + i));
      }
    }
#endif
#pragma clang loop vectorize(disable) unroll(disable)
    for (; i < length; ++i) {
      const Sum value = conjugated_if(conjugates, widened(from[i * from_step]));
#if IS_COMPLEX
      to[i * to_step] = value.x;
      to[i * to_step + apart] = value.y;
#else
      to[i * to_step] = value;
#endif
    }
  }
}

KERNA_KERNEL_OF(1, 1) void matmul_tiles(TILE_PARAMETERS) {
  FIND_TILE();
  Vector a_vectors[ROWS * PARTS * DEPTH / LANES], b_vectors[DEPTH * (VECTORS + 1)];
  Vector sums[ROWS * PARTS * VECTORS];
  Part* a_slice = (Part*)a_vectors;
  Part* b_slice = (Part*)b_vectors;
  const int real_rows = (rows * PARTS + BAND - 1) / BAND * BAND;
  const int vectors = (columns * PARTS + LANES - 1) / LANES;

  // What lies past the edges is multiplied too, and must not be slow numbers.
  for (int term = 0; term < LEAST(DEPTH, terms); ++term) {
    b_vectors[term * (VECTORS + 1) + vectors - 1] = 0;
    for (int row = rows * PARTS; row < real_rows; ++row) a_slice[row * DEPTH + term] = 0;
  }

  for (long done = 0; done < terms; done += DEPTH, a += DEPTH * a_column, b += DEPTH * b_row) {
    const int depth = LEAST(DEPTH, terms - done);
    if (a_row == 1) {
      pack(a_slice, 1, PARTS * DEPTH, DEPTH, a, a_column, a_row, depth, rows, conjugates_a);
    } else {
      pack(a_slice, PARTS * DEPTH, 1, DEPTH, a, a_row, a_column, rows, depth, conjugates_a);
    }
    if (b_row == 1) {
      pack(b_slice, PARTS, B_WIDTH, 1, b, b_column, b_row, columns, depth, conjugates_b);
    } else {
      pack(b_slice, B_WIDTH, PARTS, 1, b, b_row, b_column, depth, columns, conjugates_b);
    }
    for (int vector = 0; vector < vectors; ++vector) {
      for (int row = 0; row < real_rows; row += BAND) {
        Vector band[BAND];
#pragma unroll
        for (int i = 0; i < BAND; ++i) band[i] = 0;
#pragma unroll 2
        for (long term = 0; term < depth; ++term) {
          const Vector from_b = b_vectors[term * (VECTORS + 1) + vector];
#pragma unroll
          for (int i = 0; i < BAND; ++i) band[i] += (a_slice + (row + i) * DEPTH)[term] * from_b;
        }
#pragma unroll
        for (int i = 0; i < BAND; ++i) {
          Vector* sum = &sums[(row + i) * VECTORS + vector];
          *sum = done == 0 ? band[i] : *sum + band[i];
        }
      }
    }
  }

  for (int row = 0; row < rows; ++row) {
    const Part* line = (const Part*)&sums[row * PARTS * VECTORS];
    for (int column = 0; column < columns; ++column) {
#if IS_COMPLEX
      const Part* below = line + VECTORS * LANES;
      const Sum sum = sum_of(line[2 * column] - below[2 * column + 1],
                             line[2 * column + 1] + below[2 * column]);
#else
      const Sum sum = line[column];
#endif
      STORE_SUM(row, column, sum);
    }
  }
}
