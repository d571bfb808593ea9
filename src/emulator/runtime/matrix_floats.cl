// How an H100's tensor cores add products of floats, bit for bit.
//
// They add an addend and up to 16 products in one step. The products are exact and not normalised,
// so the exponent of each is the sum of its factors'. Every term is cut, towards zero, 25 bits
// below the largest exponent, and the terms are added exactly. A sum of float32 is then cut towards
// zero too, and one of float16 is rounded to nearest. See Fasi, Higham, Mikaitis and Pranesh,
// "Numerical behavior of NVIDIA tensor cores" (2021), for the design, which older GPUs have with
// fewer bits.

#define KEPT_BITS 25
#define LEAST_TOP 0x1p-133  // the largest exponent counts as no less
#define EXPONENT 0x7F800000
#define IS_BYTE(element) (IS(element, E4M3) || IS(element, E5M2))

// Numbers, and the power of two that each one's exponent stands for. That of zero is zero.
struct Terms {
  float8 value, unit;
};

HELPER struct Terms terms_of(float8 value, float least_unit) {
  const int8 unit = max(as_int8(value) & EXPONENT, as_int(least_unit));
  return (struct Terms){value, as_float8(unit & (value != 0))};
}

HELPER float8 from_halves(uint8 bits) {
  const uint8 rest = (bits & 0x7FFF) << 13;
  const uint8 size = rest >= 0x0F800000   ? rest | EXPONENT
                     : rest >= 0x00800000 ? rest + 0x38000000
                                          : as_uint8(as_float8(rest + 0x38800000) - 0x1p-14f);
  return as_float8(size | (bits & 0x8000) << 16);
}

// Of the low bits.
HELPER struct Terms decode(uint8 bits, uint element) {
  if (IS(element, F16)) return terms_of(from_halves(bits), 0x1p-14f);
  if (IS(element, E5M2)) return terms_of(from_halves(bits << 8), 0x1p-14f);
  if (IS(element, E4M3)) {
    const float8 value = 256 * from_halves((bits & 0x80) << 8 | (bits & 0x7F) << 7);
    return terms_of((bits & 0x7F) == 0x7F ? GPU_NAN : value, 0x1p-14f);
  }
  if (IS(element, BF16)) bits <<= 16;
  if (IS(element, TF32)) bits &= 0xFFFFE000;
  return terms_of(as_float8(bits), 0x1p-126f);
}

HELPER int8 is_extreme(struct Terms terms, float most) {
  return terms.unit > most | terms.unit < 1 / most & terms.unit != 0;
}

// Appends the elements of a tile, and notes any whose products a float may not hold.
HELPER struct Terms* read_floats(global const uint* lanes, uint first_shift, uint element,
                                 struct Terms* terms, int8* extremes) {
  const uint bits = IS(element, TF32) ? 32 : IS_BYTE(element) ? 8 : 16;
  const uint last_shift = IS_BYTE(element) ? first_shift + 16 : 32;
  uint8 words[4];
  split_uint(lanes, words);
  PLAIN_LOOP
  for (uint i = 0; i < 4; ++i) {
    PLAIN_LOOP
    for (uint shift = first_shift; shift < last_shift; shift += bits) {
      *terms = decode(words[i] >> shift, element);
      *extremes |= is_extreme(*terms++, 0x1p40f);
    }
  }
  return terms;
}

#define AT(vector, i) ((const any_float*)&(vector))[i]

// One step for column n, of any numbers.
RARE void add_any(const struct Terms* a, const struct Terms* b, uint count, uint n,
                  const struct Terms* c, any_double* sums) {
  PLAIN_LOOP
  for (uint line = 0; line < 8; ++line) {
    double top = fmax((double)AT(c->unit, line), LEAST_TOP), plain = AT(c->value, line);
    PLAIN_LOOP
    for (uint k = 0; k < count; ++k) {
      top = fmax(top, (double)AT(a[k].unit, line) * AT(b[k].unit, n));
      plain += (double)AT(a[k].value, line) * AT(b[k].value, n);
    }
    const double scale = (1 << KEPT_BITS) / top;
    double total = 0.0 + trunc(AT(c->value, line) * scale);
    PLAIN_LOOP
    for (uint k = 0; k < count; ++k)
      total += trunc((double)AT(a[k].value, line) * AT(b[k].value, n) * scale);
    sums[line] = isfinite(plain) ? total / scale : plain;
  }
}

// The same, of numbers that are not extreme. Half of the terms cannot overflow 32 bits.
HELPER double8 add_ordinary(const struct Terms* a, const struct Terms* b, uint count, uint n,
                            struct Terms c) {
  int8 top = max(as_int8(c.unit), as_int(0x1p-100f));
#pragma unroll 4
  for (uint k = 0; k < count; ++k) top = max(top, as_int8(a[k].unit * AT(b[k].unit, n)));
  const float8 scale = as_float8(((127U + 127 + KEPT_BITS) << 23) - as_uint8(top));
  int8 even = convert_int8(c.value * scale), odd = 0;
#pragma unroll 2
  for (uint k = 0; k < count; k += 2) {
    even += convert_int8(a[k].value * AT(b[k].value, n) * scale);
    odd += convert_int8(a[k + 1].value * AT(b[k + 1].value, n) * scale);
  }
  return (convert_double8(even) + convert_double8(odd)) *
         convert_double8(as_float8(top - (KEPT_BITS << 23)));
}

HELPER uint bits_of_float(float x) { return as_uint(x != x ? GPU_NAN : x); }

// A zero is always positive.
RARE void round_any(const any_double* sums, bool to_halves, any_uint* bits) {
  PLAIN_LOOP
  for (uint line = 0; line < 8; ++line) {
    const double sum = sums[line];
    bits[line] = to_halves
                     ? to_f16(fabs(sum) <= 0x1p-25 ? 0 : sum, NEAREST)
                     : bits_of_float(narrow(sum, fabs(sum) < 0x1p128 ? TO_ZERO : NEAREST) + 0);
  }
}

// Bytes take two steps, one for each half of a register, and their addend is added afterwards, as
// an ordinary float. With one sum of halves and one of floats, the steps are in floats.
HELPER void multiply_floats(struct Warp warp, Operation operation, Tile tile, uint8* sums) {
  const bool has_bytes = IS_BYTE(operation->a);
  const bool is_in_halves = IS(operation->c, F16) && IS(operation->d, F16);
  uint8 c[8];
  split_uint(LANES(uint, tile->c[0]), c);
  if (!IS(operation->c, F16)) split_uint(LANES(uint, tile->c[1]), c + 4);
  PLAIN_LOOP
  for (uint n = 0; n < 8; ++n) {
    sums[n] = IS(operation->c, F16) ? as_uint8(from_halves(c[n / 2] >> n % 2 * 16))
              : has_bytes           ? 0
                                    : c[SUM_INDEX(n)];
  }
  PLAIN_LOOP
  for (uint step = 0; step < operation->steps; ++step) {
    struct Terms a[16], b[16], *a_end = a, *b_end = b;
    int8 extremes = 0;
    const uint depth = has_bytes ? 2 : operation->depth / operation->steps;
    PLAIN_LOOP
    for (uint i = 0; i < depth; ++i) {
      const uint at = has_bytes ? i : step * depth + i, shift = has_bytes ? 16 * step : 0;
      a_end = read_floats(LANES(uint, tile->a[at]), shift, operation->a, a_end, &extremes);
      b_end = read_floats(LANES(uint, tile->b[at]), shift, operation->b, b_end, &extremes);
    }
    PLAIN_LOOP
    for (uint n = 0; n < 8; ++n) {
      const struct Terms addend = terms_of(as_float8(sums[n]), is_in_halves ? 0x1p-14f : 0x1p-126f);
      const bool is_ordinary = !any(extremes | is_extreme(addend, 0x1p90f));
      double8 exact;
      if (is_ordinary) {
        exact = add_ordinary(a, b, a_end - a, n, addend);
      } else {
        add_any(a, b, a_end - a, n, &addend, (any_double*)&exact);
      }
      if (is_ordinary && !is_in_halves) {
        sums[n] = as_uint8(convert_float8(as_double8(as_long8(exact) & -1L << 29)));
      } else {
        round_any((any_double*)&exact, is_in_halves, (any_uint*)(sums + n));
      }
    }
  }
  if (is_in_halves || !has_bytes && !IS(operation->d, F16)) return;
  PLAIN_LOOP
  for (uint j = 0; j < 64; ++j) {
    const float sum = AT(*sums, j);
    ((any_uint*)sums)[j] =
        has_bytes ? bits_of_float(sum + AT(c[SUM_INDEX(j / 8)], j % 8)) : to_f16(sum, NEAREST);
  }
}

HELPER float half_in(struct Warp warp, constant uint* registers, uint lane, uint index) {
  return from_f16(LANES(uint, registers[index / 2])[lane] >> index % 2 * 16);
}

// Where element i of a lane lies in its set's sum, as 8 times the row plus the column.
HELPER uint place_in_quad(uint lane, uint i, uint element) {
  return lane / 16 * 32 +
         (element == ELEMENT_F16 ? lane % 4 * 8 + i : 8 * (lane & 1 | i & 2) + (i & 5 | lane & 2));
}

// Volta's mma. Later GPUs compute it with ordinary floats.
HELPER void multiply_in_quads(struct Warp warp, Operation operation) {
  const Tile tiles = operation->tiles;
  float a[4][8][4], b[4][8][4], c[4][64];
  PLAIN_LOOP
  for (uint j = 0; j < 32 * 8; ++j) {
    const uint lane = j / 8, i = j % 8, set = lane / 4 % 4, upper = lane / 16 * 4;
    c[set][place_in_quad(lane, i, operation->c)] = operation->c == ELEMENT_F16
                                                       ? half_in(warp, tiles[i / 4].c, lane, i % 4)
                                                       : LANES(float, tiles[i / 2].c[i % 2])[lane];
    if (i >= 4) continue;
    const bool has_a_columns = operation->mode & 2, has_b_columns = operation->mode & 1;
    a[set][upper + (has_a_columns ? i : lane % 4)][has_a_columns ? lane % 4 : i] =
        half_in(warp, tiles->a, lane, i);
    b[set][upper + (has_b_columns ? lane % 4 : i)][has_b_columns ? i : lane % 4] =
        half_in(warp, tiles->b, lane, i);
  }
  PLAIN_LOOP
  for (uint j = 0; j < 32 * 8; ++j) {
    const uint lane = j / 8, i = j % 8, set = lane / 4 % 4;
    const uint at = place_in_quad(lane, i, operation->d);
    const bool is_in_halves = operation->d == ELEMENT_F16;
    float sum = is_in_halves ? c[set][at] : 0;
    for (uint k = 0; k < 4; ++k) sum = fma(a[set][at / 8][k], b[set][at % 8][k], sum);
    if (is_in_halves) {
      ((global any_ushort*)(LANES(uint, tiles[i / 4].d[i / 2 % 2]) + lane))[i % 2] =
          to_f16(sum, NEAREST);
    } else {
      LANES(float, tiles[i / 2].d[i % 2])[lane] = as_float(bits_of_float(sum + c[set][at]));
    }
  }
}
