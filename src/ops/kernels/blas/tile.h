// What the two kernels for tiles share: their parameters, which tile a block has, and its store.

// Strides count elements. If a block's `share` of the sum is less than k, then c has the shape
// (shares, batch, m, n), and gets the plain sums.
#define TILE_PARAMETERS                                                                           \
  const KERNA_GLOBAL char *a_base, long a_offset, const KERNA_GLOBAL char *b_base, long b_offset, \
      KERNA_GLOBAL char *c_base, long c_offset, long a_batch, long a_row, long a_column,          \
      long b_batch, long b_row, long b_column, long c_batch, long c_row, long c_column,           \
      long batch, long m, long n, long k, long share, Sum alpha, Sum beta, int conjugates_a,      \
      int conjugates_b

#define LEAST(a, b) ((a) < (b) ? (a) : (b))

// Declares the tile's size, its share of the sum, and `a` and `b` at its corner.
#define FIND_TILE()                                                                            \
  const uint across = (n + COLUMNS - 1) / COLUMNS, down = (m + ROWS - 1) / ROWS;               \
  const long left = (long)(KERNA_BLOCK % across) * COLUMNS;                                    \
  const long top = (long)(KERNA_BLOCK / across % down) * ROWS;                                 \
  const uint layer = KERNA_BLOCK / across / down, matrix = layer % (uint)batch;                \
  const long first = layer / (uint)batch * share, terms = LEAST(share, k - first);             \
  const int rows = LEAST(ROWS, m - top), columns = LEAST(COLUMNS, n - left);                   \
  const KERNA_GLOBAL Stored* a = KERNA_AT(const Stored, a_base, a_offset) + matrix * a_batch + \
                                 top * a_row + first * a_column;                               \
  const KERNA_GLOBAL Stored* b = KERNA_AT(const Stored, b_base, b_offset) + matrix * b_batch + \
                                 first * b_row + left * b_column

#define STORE_SUM(row, column, sum)                                                           \
  if (share < k) {                                                                            \
    KERNA_AT(Sum, c_base, c_offset)[(layer * m + top + (row)) * n + left + (column)] = (sum); \
  } else {                                                                                    \
    KERNA_GLOBAL Stored* at = KERNA_AT(Stored, c_base, c_offset) + matrix * c_batch +         \
                              (top + (row)) * c_row + (left + (column)) * c_column;           \
    *at = UPDATED(alpha, sum, beta, *at);                                                     \
  }
