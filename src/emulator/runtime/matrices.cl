// Tensor cores. A warp that waits has its registers in memory, each as an array over the lanes, so
// an operation works on those in place. ptx/lower/fragments.hpp says how they hold a matrix. A
// vector here has an element for each of a tile's 8 lines.

constant struct MatrixOperation matrix_operations[] = {
#include "generated/matrices.h"
};

typedef constant struct MatrixOperation* Operation;
typedef constant struct MatrixTile* Tile;

struct Warp {
  global uchar* state;
  ulong base;
};
#define LANES(type, offset) ((global type*)(warp.state + (offset)) + warp.base)

#define IS_KIND(kind, wanted) (MATRIX_KINDS_USED >> wanted & 1 && (kind) == wanted)
#define USES(element) (ELEMENTS_USED >> ELEMENT_##element & 1)
#define IS(element, wanted) (USES(wanted) && (element) == ELEMENT_##wanted)
#define UNROLLED _Pragma("unroll")

// Splits a register by the place that a lane has among the four of its line; and the reverse.
#define QUARTERS(type)                                                                \
  HELPER void split_##type(global const type* lanes, type##8 * quarters) {            \
    const type##16 low = vload16(0, lanes), high = vload16(1, lanes);                 \
    quarters[0] = (type##8)(low.s048c, high.s048c);                                   \
    quarters[1] = (type##8)(low.s159d, high.s159d);                                   \
    quarters[2] = (type##8)(low.s26ae, high.s26ae);                                   \
    quarters[3] = (type##8)(low.s37bf, high.s37bf);                                   \
  }                                                                                   \
  HELPER void merge_##type(global type* lanes, const type##8 * quarters) {            \
    const type##8 a = quarters[0], b = quarters[2], c = quarters[4], d = quarters[6]; \
    vstore16(((type##16)(a.lo, b.lo, c.lo, d.lo)).s048c159d26ae37bf, 0, lanes);       \
    vstore16(((type##16)(a.hi, b.hi, c.hi, d.hi)).s048c159d26ae37bf, 1, lanes);       \
  }
QUARTERS(uint)
QUARTERS(double)

// A lane's two elements of a sum are neighbours, in two registers or in one.
#define SUM_INDEX(n) ((n) % 2 * 4 + (n) / 2)

#include "emulator/runtime/matrix_floats.cl"

// The elements of a factor's tiles, in the order of k. Returns how many there are.
HELPER uint read_integers(struct Warp warp, constant uint* registers, uint depth, uint element,
                          int8* values) {
  const uint bits = IS(element, B1) ? 32 : IS(element, S4) || IS(element, U4) ? 4 : 8;
  const int mask = IS(element, U8) || IS(element, U4) ? (1 << bits) - 1 : -1;
  uint count = 0;
  PLAIN_LOOP
  for (uint i = 0; i < depth; ++i) {
    uint8 words[4];
    split_uint(LANES(uint, registers[i]), words);
    PLAIN_LOOP
    for (uint shift = 0; shift < 32; shift += bits) {
      UNROLLED
      for (uint j = 0; j < 4; ++j)
        values[count++] = as_int8(words[j] << shift) >> (32 - bits) & mask;
    }
  }
  return count;
}

HELPER void multiply_integers(struct Warp warp, Operation operation, Tile tile, uint8* sums) {
  int8 a[128], b[128];
  uint8 c[8];
  read_integers(warp, tile->a, operation->depth, operation->a, a);
  const uint count = read_integers(warp, tile->b, operation->depth, operation->b, b);
  split_uint(LANES(uint, tile->c[0]), c);
  split_uint(LANES(uint, tile->c[1]), c + 4);
  int8 totals[8] = {0};
  PLAIN_LOOP
  for (uint k = 0; k < count; ++k) {
    UNROLLED
    for (uint n = 0; n < 8; ++n) {
      const int other = ((const any_int*)(b + k))[n];
      totals[n] += !IS(operation->a, B1)
                       ? a[k] * other
                       : popcount(operation->mode == MODE_XOR ? a[k] ^ other : a[k] & other);
    }
  }
  UNROLLED
  for (uint n = 0; n < 8; ++n) {
    sums[n] = operation->mode == MODE_SATURATE
                  ? as_uint8(add_sat(totals[n], as_int8(c[SUM_INDEX(n)])))
                  : as_uint8(totals[n]) + c[SUM_INDEX(n)];
  }
}

RARE double fma_directed(double a, double b, double c, uint mode) { return fma_f64(a, b, c, mode); }

// A chain of fused steps, in the order of k.
HELPER void multiply_doubles(struct Warp warp, Operation operation, Tile tile, double8* sums) {
  double8 a[4], c[8];
  split_double(LANES(double, tile->c[0]), c);
  split_double(LANES(double, tile->c[1]), c + 4);
  UNROLLED
  for (uint n = 0; n < 8; ++n) sums[n] = c[SUM_INDEX(n)];
  PLAIN_LOOP
  for (uint i = 0; i < operation->depth; ++i) {
    split_double(LANES(double, tile->a[i]), a);
    global const double* const b = LANES(double, tile->b[i]);
    if (operation->mode == MODE_PLAIN) {
      PLAIN_LOOP
      for (uint n = 0; n < 8; ++n) {
        UNROLLED
        for (uint k = 0; k < 4; ++k) sums[n] = fma(a[k], (double8)b[4 * n + k], sums[n]);
      }
      continue;
    }
    PLAIN_LOOP
    for (uint j = 0; j < 4 * 64; ++j) {
      const uint k = j / 64, n = j / 8 % 8, line = j % 8;
      any_double* const sum = (any_double*)(sums + n) + line;
      *sum = fma_directed(((any_double*)(a + k))[line], b[4 * n + k], *sum, operation->mode);
    }
  }
}

// Nothing is written until all is read, since a result may take an operand's register.
HELPER void multiply_tiles(struct Warp warp, Operation operation) {
  uint8 words[4][8];
  double8 doubles[4][8];
  PLAIN_LOOP
  for (uint i = 0; i < operation->tile_count; ++i) {
    const Tile tile = operation->tiles + i;
    if (IS(operation->d, F64)) {
      multiply_doubles(warp, operation, tile, doubles[i]);
    } else if (IS(operation->d, S32)) {
      multiply_integers(warp, operation, tile, words[i]);
    } else if (USES(F16) || USES(F32)) {
      multiply_floats(warp, operation, tile, words[i]);
    }
  }
  PLAIN_LOOP
  for (uint i = 0; i < operation->tile_count; ++i) {
    constant uint* const results = operation->tiles[i].d;
    if (IS(operation->d, F64)) {
      merge_double(LANES(double, results[0]), doubles[i]);
      merge_double(LANES(double, results[1]), doubles[i] + 1);
    } else if (IS(operation->d, F16)) {
      for (uint n = 0; n < 8; n += 2) words[i][n] |= words[i][n + 1] << 16;
      merge_uint(LANES(uint, results[0]), words[i]);
    } else {
      merge_uint(LANES(uint, results[0]), words[i]);
      merge_uint(LANES(uint, results[1]), words[i] + 1);
    }
  }
}

// Between whole rows, which one lane has in four registers, and tiles.
HELPER void move_matrices(struct Warp warp, Operation operation) {
  const Tile registers = operation->tiles;
  uint matrices[4][32];
  PLAIN_LOOP
  for (uint i = 0; i < operation->depth; ++i) {
    uint* const words = matrices[i];
    if (IS_KIND(operation->kind, MATRIX_FROM_ROWS)) {
      for (uint j = 0; j < 32; ++j) words[j] = LANES(uint, registers->a[j % 4])[8 * i + j / 4];
    } else {
      for (uint j = 0; j < 32; ++j) words[j] = LANES(uint, registers->a[i])[j];
    }
    if (!operation->mode) continue;
    any_ushort* const halves = (any_ushort*)words;
    for (uint row = 1; row < 8; ++row) {
      for (uint column = 0; column < row; ++column) {
        const ushort kept = halves[8 * row + column];
        halves[8 * row + column] = halves[8 * column + row];
        halves[8 * column + row] = kept;
      }
    }
  }
  PLAIN_LOOP
  for (uint i = 0; i < operation->depth; ++i) {
    const uint* const words = matrices[i];
    if (IS_KIND(operation->kind, MATRIX_TO_ROWS)) {
      for (uint j = 0; j < 32; ++j) LANES(uint, registers->b[j % 4])[8 * i + j / 4] = words[j];
    } else {
      for (uint j = 0; j < 32; ++j) LANES(uint, registers->b[i])[j] = words[j];
    }
  }
}

RARE void operate_on_matrices(global uchar* state, ulong base, uint index) {
  const struct Warp warp = {state, base};
  const Operation operation = matrix_operations + index;
  if (IS_KIND(operation->kind, MATRIX_PRODUCT)) {
    multiply_tiles(warp, operation);
  } else if (IS_KIND(operation->kind, MATRIX_QUAD_PRODUCTS)) {
    multiply_in_quads(warp, operation);
  } else if (MATRIX_KINDS_USED >> MATRIX_FROM_ROWS != 0) {
    move_matrices(warp, operation);
  }
}
