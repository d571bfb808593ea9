// The kernels of ops/fft/stockham.cpp.

// ---- Roots of unity

// A table of w^k in two parts. The coarse part has every 2^fine_bits-th power. The fine part has
// those before the second, less one: being small, they add next to no rounding error.
#define ROOTS_PARAMETERS \
  const KERNA_GLOBAL char *roots_base, long roots_offset, ulong fine_start, int fine_bits
#define ROOTS roots_base, roots_offset, fine_start, fine_bits

KERNA_FUNCTION Complex root(ROOTS_PARAMETERS, ulong k) {
  const KERNA_GLOBAL Complex* table = KERNA_AT(const Complex, roots_base, roots_offset);
  const Complex coarse = table[k >> fine_bits];
  if (fine_bits == 0) return coarse;
  return coarse + product(coarse, table[fine_start + (k & (((ulong)1 << fine_bits) - 1))]);
}

#if LANES == 1

#if HAS_DOUBLE
typedef double Precise;
#else
typedef float Precise;
#endif

// Whole quarter turns are taken off in integers, so the angle that gets rounded is a small one.
KERNA_KERNEL void fft_roots(KERNA_GLOBAL char* base, long offset, ulong fine_start, int fine_bits,
                            ulong count, ulong order, int sign) {
  KERNA_BEGIN();
  FOR_ITEMS(item, count) {
    const bool is_fine = item >= fine_start;
    const ulong k = is_fine ? item - fine_start : item << fine_bits;
    const ulong quarters = (4 * k + order / 2) / order;
    const Precise half_turns = (Precise)(long)(4 * k - quarters * order) / (Precise)(2 * order);
    const Precise s = sinpi(half_turns), c = sqrt(1 - s * s);
    const Precise flip = (quarters & 2) != 0 ? -1 : 1;
    const Precise cosine = flip * ((quarters & 1) != 0 ? -s : c);
    const Precise sine = flip * ((quarters & 1) != 0 ? c : s);
    KERNA_AT(Complex, base, offset)
    [item] = pair((Real)(is_fine ? -s * s / (1 + c) : cosine), (Real)(sign * sine));
  }
}

// ---- Steps between transforms

// The input has shape (outer, from_length, inner). The items are those of (outer, length, inner).
KERNA_KERNEL void fft_step(const KERNA_GLOBAL char* from_base, long from_offset,
                           KERNA_GLOBAL char* to_base, long to_offset, ROOTS_PARAMETERS,
                           ulong count, int step, ulong from_length, ulong length, ulong inner) {
  KERNA_BEGIN();
  const KERNA_GLOBAL Real* from_reals = KERNA_AT(const Real, from_base, from_offset);
  KERNA_GLOBAL Real* to_reals = KERNA_AT(Real, to_base, to_offset);
  FOR_ITEMS(item, count) {
    const ulong column = item % inner, k = item / inner % length, outer = item / inner / length;
    const KERNA_GLOBAL Complex* line =
        KERNA_AT(const Complex, from_base, from_offset) + outer * from_length * inner + column;
    const ulong even = 2 * item - column;  // the first of the item's two real numbers
    Complex z = pair(0, 0);
    if (step == FFT_WIDEN) {
      z = pair(from_reals[item], 0);
    } else if (step == FFT_PACK) {
      z = pair(from_reals[even], from_reals[even + inner]);
    } else if (step == FFT_SPLIT || step == FFT_JOIN) {
      const ulong image = (step == FFT_SPLIT ? from_length : length) - k;
      const Complex a = line[(k == from_length ? 0 : k) * inner];
      const Complex b = conjugate(line[(image == from_length ? 0 : image) * inner]);
      const Complex odd = product(a - b, root(ROOTS, k));
      z = step == FFT_SPLIT ? (a + b + pair(odd.y, -odd.x)) * (Real)0.5f
                            : a + b + pair(-odd.y, odd.x);
    } else if (step == FFT_CHIRP || step == FFT_FILTER) {
      const ulong n = from_length < length ? from_length : length;
      const ulong j = step == FFT_FILTER && k >= n ? length - k : k;
      if (j < n) {
        const Complex chirp = root(ROOTS, j * j % (2 * n));
        z = step == FFT_CHIRP ? product(line[k * inner], chirp)
                              : conjugate(chirp) * (1 / (Real)length);
      }
    } else if (k >= from_length) {
      z = conjugate(line[(length - k) * inner]);
    } else {
      z = step == FFT_MULTIPLY ? product(line[k * inner], root(ROOTS, k)) : line[k * inner];
    }

    if (step == FFT_NARROW) {
      to_reals[item] = z.x;
    } else if (step == FFT_UNPACK) {
      to_reals[even] = z.x;
      to_reals[even + inner] = z.y;
    } else {
      KERNA_AT(Complex, to_base, to_offset)[item] = z;
    }
  }
}

#endif

// ---- Passes

// LANES complex numbers that lie side by side, and are treated alike.
#if LANES == 1
typedef Complex Lanes;
#define SWAPPED(v) pair((v).y, (v).x)
#define SPREAD(z) (z)
#define LOAD(at) (*(at))
#define STORE(v, at) (*(at) = (v))
#elif LANES == 4
typedef double8 Lanes;
#define SWAPPED(v) (v).s10325476
#define SPREAD(z) ((Lanes)(z, z, z, z))
#define LOAD(at) vload8(0, (const __global Real*)(at))
#define STORE(v, at) vstore8(v, 0, (__global Real*)(at))
#else
typedef float16 Lanes;
#define SWAPPED(v) (v).s1032547698badcfe
#define SPREAD(z) ((Lanes)(z, z, z, z, z, z, z, z))
#define LOAD(at) vload16(0, (const __global Real*)(at))
#define STORE(v, at) vstore16(v, 0, (__global Real*)(at))
#endif

// The product with i times a real number.
KERNA_FUNCTION Lanes turned(Lanes v, Real by) {
  const Complex factors = pair(-by, by);
  return SWAPPED(v) * SPREAD(factors);
}

KERNA_FUNCTION Lanes times(Lanes v, Complex w) { return v * w.x + turned(v, w.y); }

KERNA_FUNCTION void butterfly4(Lanes* x, int step, Real sign) {
  const Lanes a = x[0] + x[2 * step], b = x[0] - x[2 * step];
  const Lanes c = x[step] + x[3 * step], d = turned(x[step] - x[3 * step], sign);
  x[0] = a + c;
  x[step] = b + d;
  x[2 * step] = a - c;
  x[3 * step] = b - d;
}

#if IS_DOUBLE
#define NUMBER(digits) digits
#else
#define NUMBER(digits) digits##f
#endif

// The transform of 2, 3, 4, 5 or 8 values, in place.
KERNA_FUNCTION void butterfly(Lanes* x, int radix, Real sign) {
  if (radix == 2) {
    const Lanes difference = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = difference;
  } else if (radix == 3) {
    const Lanes sum = x[1] + x[2], even = x[0] - sum * NUMBER(0.5);
    const Lanes odd = turned(x[1] - x[2], sign * NUMBER(0.86602540378443864676));
    x[0] = x[0] + sum;
    x[1] = even + odd;
    x[2] = even - odd;
  } else if (radix == 4) {
    butterfly4(x, 1, sign);
  } else if (radix == 5) {
    const Real c1 = NUMBER(0.30901699437494742410), c2 = -NUMBER(0.80901699437494742410);
    const Real s1 = NUMBER(0.95105651629515357212), s2 = NUMBER(0.58778525229247312917);
    const Lanes a = x[1] + x[4], b = x[2] + x[3], c = x[1] - x[4], d = x[2] - x[3];
    const Lanes even1 = x[0] + a * c1 + b * c2, odd1 = turned(c * s1 + d * s2, sign);
    const Lanes even2 = x[0] + a * c2 + b * c1, odd2 = turned(c * s2 - d * s1, sign);
    x[0] = x[0] + a + b;
    x[1] = even1 + odd1;
    x[2] = even2 + odd2;
    x[3] = even2 - odd2;
    x[4] = even1 - odd1;
  } else {
    const Real diagonal = NUMBER(0.70710678118654752440);
    butterfly4(x, 2, sign);
    butterfly4(x + 1, 2, sign);
    const Lanes even[4] = {x[0], x[2], x[4], x[6]};
    const Lanes odd[4] = {x[1], (turned(x[3], sign) + x[3]) * diagonal, turned(x[5], sign),
                          (turned(x[7], sign) - x[7]) * diagonal};
    KERNA_UNROLL
    for (int k = 0; k < 4; ++k) {
      x[k] = even[k] + odd[k];
      x[k + 4] = even[k] - odd[k];
    }
  }
}

// Does `count` butterflies that lie side by side, and so share the twiddle factors w^(power k).
KERNA_FUNCTION void butterflies(int radix, Real sign, const KERNA_GLOBAL Complex* from,
                                ulong from_step, KERNA_GLOBAL Complex* to, ulong to_step,
                                ulong count, ROOTS_PARAMETERS, ulong power) {
  Complex twiddles[8];
  KERNA_UNROLL
  for (int k = 1; k < 8; ++k) {
    if (k < radix) twiddles[k] = root(ROOTS, power * k);
  }
  for (ulong i = 0; i < count * LANES; i += LANES) {
    Lanes x[8];
    KERNA_UNROLL
    for (int k = 0; k < 8; ++k) {
      if (k < radix) x[k] = LOAD(from + i + k * from_step);
    }
    butterfly(x, radix, sign);
    STORE(x[0], to + i);
    KERNA_UNROLL
    for (int k = 1; k < 8; ++k) {
      if (k < radix) STORE(times(x[k], twiddles[k]), to + i + k * to_step);
    }
  }
}

// The same for any radix, by the definition. w^unit is a root of that order.
KERNA_FUNCTION void sums(int radix, const KERNA_GLOBAL Complex* from, ulong from_step,
                         KERNA_GLOBAL Complex* to, ulong to_step, ulong count, ROOTS_PARAMETERS,
                         ulong power, ulong unit) {
  for (ulong i = 0; i < count * LANES; i += LANES) {
    for (int k = 0; k < radix; ++k) {
      Lanes sum = LOAD(from + i);
      for (int j = 1, turn = k; j < radix; ++j, turn += turn + k < radix ? k : k - radix) {
        sum = sum + times(LOAD(from + i + j * from_step), root(ROOTS, turn * unit));
      }
      STORE(times(sum, root(ROOTS, power * k)), to + i + k * to_step);
    }
  }
}

// Takes shape (outer, radix, rest, run) to (outer, rest, radix, run), with a transform along the
// radix. The passes before have radices whose product is `done`. An item is LANES butterflies.
KERNA_KERNEL void fft_pass(const KERNA_GLOBAL char* from_base, long from_offset,
                           KERNA_GLOBAL char* to_base, long to_offset, ROOTS_PARAMETERS,
                           ulong items, int radix, int sign, ulong rest, ulong run, ulong done) {
  KERNA_BEGIN();
  const ulong end = FIRST_ITEM + RUN < items ? FIRST_ITEM + RUN : items;
  const ulong row_items = run / LANES;
  for (ulong item = FIRST_ITEM, count; item < end; item += count) {
    const ulong row = item / row_items, column = item % row_items, place = row % rest;
    count = RUN == 1 ? 1 : row_items - column < end - item ? row_items - column : end - item;
    const KERNA_GLOBAL Complex* from = KERNA_AT(const Complex, from_base, from_offset) +
                                       ((row - place) * radix + place) * run + column * LANES;
    KERNA_GLOBAL Complex* to =
        KERNA_AT(Complex, to_base, to_offset) + row * radix * run + column * LANES;
#define OPERANDS from, rest *run, to, run, count, ROOTS, place *done
    switch (radix) {
      case 2: butterflies(2, sign, OPERANDS); break;
      case 3: butterflies(3, sign, OPERANDS); break;
      case 4: butterflies(4, sign, OPERANDS); break;
      case 5: butterflies(5, sign, OPERANDS); break;
      case 8: butterflies(8, sign, OPERANDS); break;
      default: sums(radix, OPERANDS, rest * done);
    }
  }
}
