// Random numbers that are the same, bit for bit, on every device.
//
// Philox4x32-10 (Salmon et al., 2011) turns the number of a group of elements into 128 bits. What
// follows uses only operations that every device rounds correctly. That rules out the drivers' log,
// sin and cos, and in float32 their division and square root too.
#define UNIFORM 0  // the values of kerna_distribution, in VARIANT
#define NORMAL 1
#define INTEGERS 2
#define GROUP (VARIANT == INTEGERS ? 1 : BYTES == 8 ? 2 : 4)

typedef struct {
  uint words[4];
} Bits;

typedef struct __attribute__((aligned(GROUP * BYTES))) {
  PART items[GROUP];
} Group;

// A parameter, whose bits come as the array would hold them.
typedef union {
  ulong bits;
  PART value;
} Parameter;

KERNA_FUNCTION Bits philox(ulong key, ulong low, ulong high) {
  uint a = (uint)low, b = (uint)(low >> 32), c = (uint)high, d = (uint)(high >> 32);
  KERNA_UNROLL
  for (uint turn = 0; turn < 10; ++turn) {
    const ulong of_a = (ulong)a * 0xD2511F53u, of_c = (ulong)c * 0xCD9E8D57u;
    a = (uint)(of_c >> 32) ^ b ^ ((uint)key + turn * 0x9E3779B9u);
    c = (uint)(of_a >> 32) ^ d ^ ((uint)(key >> 32) + turn * 0xBB67AE85u);
    b = (uint)of_c;
    d = (uint)of_a;
  }
  const Bits bits = {{a, b, c, d}};
  return bits;
}

#define LONG_WORD(bits, k) ((ulong)(bits).words[2 * (k) + 1] << 32 | (bits).words[2 * (k)])

#if VARIANT == INTEGERS
// The bits are a fraction of the range. With 128 of them, no chance is out by more than 2^-64 of
// itself, and none is drawn twice.
KERNA_FUNCTION Group group_of(Bits bits, Parameter first, Parameter gap) {
  const ulong low = LONG_WORD(bits, 0), high = LONG_WORD(bits, 1), count = gap.bits + 1;
  const ulong middle = high * count;
  const ulong picked =
      kerna_mul_high64(high, count) + (middle + kerna_mul_high64(low, count) < middle);
  const Group group = {{(PART)(first.bits + (count == 0 ? high : picked))}};
  return group;
}

#else
#if BYTES == 8
typedef ulong Word;
typedef long SignedWord;
#define REAL(x) x
#define WORD(bits, k) LONG_WORD(bits, k)
#define DIGITS 53
#define WORD_UNIT 0x1p-64
#define real_bits kerna_double_bits
#define bits_real kerna_bits_double
#else
typedef uint Word;
typedef int SignedWord;
#define REAL(x) x##f
#define WORD(bits, k) (bits).words[k]
#define DIGITS 24
#define WORD_UNIT 0x1p-32f
#define real_bits kerna_float_bits
#define bits_real kerna_bits_float
#endif
#define WORD_BITS (8 * (int)sizeof(Word))
#define ONE REAL(1.0)

#if VARIANT == UNIFORM
KERNA_FUNCTION Group group_of(Bits bits, Parameter low, Parameter high) {
  const Real from = widened(low.value), to = widened(high.value);
  Group group;
  KERNA_UNROLL
  for (int k = 0; k < GROUP; ++k) {
    const Real fraction = (Real)(WORD(bits, k) & ~(Word)0 << (WORD_BITS - DIGITS)) * WORD_UNIT;
    const PART item = rounded(fma(fraction, to - from, from));
    group.items[k] = widened(item) < to ? item : low.value;  // Rounding may reach the open end.
  }
  return group;
}

#else
#if BYTES == 8
#define quotient(a, b) ((a) / (b))
#define square_root sqrt
#else
// By Newton's method, for a divisor from 1.7 to 2.42.
KERNA_FUNCTION float quotient(float a, float b) {
  float inverse = fma(-0.239f, b, 0.985f);
  KERNA_UNROLL
  for (int k = 0; k < 2; ++k) inverse = fma(inverse, fma(-b, inverse, 1.0f), inverse);
  return a * inverse;
}

// Likewise, from a guess at the inverse root that halves the exponent.
KERNA_FUNCTION float square_root(float x) {
  float inverse = kerna_bits_float(0x5f375a86u - (kerna_float_bits(x) >> 1));
  KERNA_UNROLL
  for (int k = 0; k < 2; ++k) inverse *= fma(-0.5f * x * inverse, inverse, 1.5f);
  const float root = x * inverse;
  return fma(fma(-root, root, x), 0.5f * inverse, root);
}
#endif

// The next step of Horner's rule, for the coefficient 1 / `divisor`.
#define TERM(divisor) sum = fma(sum, square, ONE / REAL(divisor))

// -2 log(x), for x in (0, 1]. With x = m 2^e and m near 1, log(m) = 2 atanh((m - 1) / (m + 1)).
KERNA_FUNCTION Real squared_radius(Real x) {
  const Word exponent = (real_bits(x) - real_bits(REAL(0.7071067811865476))) & ~(Word)0
                                                                                   << (DIGITS - 1);
  const Real m = bits_real(real_bits(x) - exponent);
  const Real ratio = quotient(m - ONE, m + ONE), square = ratio * ratio;
#if BYTES == 8
  Real sum = ONE / 21.0;
  TERM(19.0), TERM(17.0), TERM(15.0), TERM(13.0), TERM(11.0), TERM(9.0);
#else
  Real sum = ONE / 9.0f;
#endif
  TERM(7.0), TERM(5.0), TERM(3.0), TERM(1.0);
  const Real halvings = (Real)(int)((0 - exponent) >> (DIGITS - 1));
  return fma(halvings, REAL(1.3862943611198906), REAL(-4.0) * ratio * sum);
}

// Taylor's series, for angles within an eighth of a turn.
KERNA_FUNCTION Real sine(Real angle) {
  const Real square = -angle * angle;
#if BYTES == 8
  Real sum = ONE / 355687428096000.0;
  TERM(1307674368000.0), TERM(6227020800.0), TERM(39916800.0), TERM(362880.0);
#else
  Real sum = ONE / 362880.0f;
#endif
  TERM(5040.0), TERM(120.0), TERM(6.0), TERM(1.0);
  return angle * sum;
}

KERNA_FUNCTION Real cosine(Real angle) {
  const Real square = -angle * angle;
#if BYTES == 8
  Real sum = ONE / 20922789888000.0;
  TERM(87178291200.0), TERM(479001600.0), TERM(3628800.0), TERM(40320.0);
#else
  Real sum = ONE / 40320.0f;
#endif
  TERM(720.0), TERM(24.0), TERM(2.0), TERM(1.0);
  return sum;
}

// Box and Muller's method. The angle's two lowest bits choose among four mirror images.
KERNA_FUNCTION Group group_of(Bits bits, Parameter mean, Parameter deviation) {
  Group group;
  KERNA_UNROLL
  for (int k = 0; k < GROUP; k += 2) {
    const Real fraction = fma((Real)WORD(bits, k), WORD_UNIT, REAL(0.5) * WORD_UNIT);
    const Real radius = square_root(squared_radius(fraction)) * widened(deviation.value);
    const Word turn = WORD(bits, k + 1);
    const Real angle =
        (Real)(SignedWord)(turn & ~(Word)3 | 2) * (REAL(1.5707963267948966) * WORD_UNIT);
    const Real x = turn & 1 ? -cosine(angle) : cosine(angle), y = sine(angle);
    group.items[k] = rounded(fma(radius, turn & 2 ? y : x, widened(mean.value)));
    group.items[k + 1] = rounded(fma(radius, turn & 2 ? x : y, widened(mean.value)));
  }
  return group;
}
#endif
#endif

// In a graph, each replay has another key.
KERNEL void draw(OUT(array), IN(replays), long count, long block_groups, ulong seed, ulong number,
                 ulong a, ulong b, int is_recorded) {
  KERNA_BEGIN();
  const ulong key = seed + (is_recorded ? AT(const ulong, replays, 0) * 0x9E3779B97F4A7C15UL : 0);
  const Parameter first = {a}, second = {b};
  const long whole = count / GROUP, start = KERNA_BLOCK * block_groups;
  const long end = min(start + block_groups, whole);
  for (long at = start + KERNA_THREAD; at < end; at += THREADS) {
    ALL(Group, array)[at] = group_of(philox(key, at, number), first, second);
  }
  if (KERNA_GRID_THREAD != 0 || count % GROUP == 0) return;
  const Group last = group_of(philox(key, whole, number), first, second);
  KERNA_UNROLL
  for (int k = 0; k < GROUP - 1; ++k) {
    if (k < count % GROUP) ALL(PART, array)[whole * GROUP + k] = last.items[k];
  }
}

KERNEL void count_replay(OUT(replays)) {
  KERNA_BEGIN();
  if (KERNA_THREAD == 0) ++AT(ulong, replays, 0);
}
