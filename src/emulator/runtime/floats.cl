// The functions on floating-point numbers that the rows of the instruction table call.
//
// OpenCL rounds only to nearest. The other roundings find the sign of that result's error, exactly,
// and step to its neighbour if need be.

enum { NEAREST, TO_ZERO, DOWN, UP };
#define GPU_NAN as_float(0x7FFFFFFF)

HELPER float flush_f32(float x) {
  return as_uint(x) & 0x7F800000 ? x : as_float(as_uint(x) & 0x80000000);
}
HELPER double flush_below(double x, double least) { return fabs(x) < least ? copysign(0.0, x) : x; }
#define flush_f64(x) flush_below(x, 0x1p-1022)
// Halves come exact: these are the least that round to a normal number at full precision.
#define flush_f16(x) flush_below(x, 0x1.ffep-15)
#define flush_bf16(x) flush_below(x, 0x1.ffp-127)
HELPER float flush_tiny(float x, float doubled) {
  return fabs(doubled) < 0x1p-125f && fabs(x) == 0x1p-126f ? copysign(0.0f, x) : x;
}

HELPER double at_most(double x, double most) { return fabs(x) > most ? copysign(most, x) : x; }
#define finite_f16(x) at_most(x, 0x1.ffcp15)
#define finite_bf16(x) at_most(x, 0x1.fep127)
#define xor_sign(size, a, b) (!signbit(a) == !signbit(b) ? (size) : -(size))

// A double has over twice the digits, so to round its quotient or root again does no harm.
#ifdef DIVIDES_ROUGHLY
typedef double exact_float;
#else
typedef float exact_float;
#endif
HELPER float quotient_f32(exact_float a, exact_float b) { return a / b; }
HELPER float sqrt_f32(exact_float a) { return sqrt(a); }
#define quotient_f64(a, b) ((a) / (b))
#define sqrt_f64 sqrt

HELPER double rectify(double x) { return x <= 0 ? 0 : x; }
HELPER double upper_word(double x) { return as_double(as_ulong(x) >> 32 << 32); }

// Within an ulp or so, and with no call or branch to keep threads from running as a vector.
HELPER float power_of_two(float x) {
  const float bounded = x < -160 ? -160 : x > 130 ? 130 : x;
  const float shifted = bounded + 0x1.8p23f;
  const float f = bounded - (shifted - 0x1.8p23f);
  const int whole = as_int(shifted) - 0x4B400000;
  float p = fma(f, 1.5252733804e-5f, 1.5403530393e-4f);
  p = fma(fma(fma(p, f, 1.3333558146e-3f), f, 9.6181291076e-3f), f, 5.5504108665e-2f);
  p = fma(fma(fma(p, f, 2.4022650696e-1f), f, 6.9314718056e-1f), f, 1.0f);
  return p * as_float((uint)(whole / 2 + 127) << 23) *
         as_float((uint)(whole - whole / 2 + 127) << 23);
}

HELPER double sum_error(double a, double b, double sum) {
  const double b_part = sum - a;
  return (a - (sum - b_part)) + (b - b_part);
}

// Has the sign of a * b + c - rounded.
static double fma_error(double a, double b, double c, double rounded) {
  if (!isfinite(a) || !isfinite(b) || !isfinite(c) || a == 0 || b == 0) return 0;
  if (isinf(rounded)) return -rounded;
  int a_scale, b_scale, c_scale;
  a = frexp(a, &a_scale);
  b = frexp(b, &b_scale);
  c = frexp(c, &c_scale);
  c_scale -= a_scale + b_scale;
  if (c != 0 && c_scale > 200) return a * b;
  double parts[4] = {fma(a, b, -(a * b)), a * b, ldexp(c, max(c_scale, -300)),
                     -ldexp(rounded, -a_scale - b_scale)};
  // Makes the parts grow and not overlap, so that the last one that is not zero has the sum's sign.
  for (int i = 2; i < 4; ++i) {
    for (int j = 0; j < i; ++j) {
      const double sum = parts[i] + parts[j];
      parts[j] = sum_error(parts[i], parts[j], sum);
      parts[i] = sum;
    }
  }
  return parts[3] != 0 ? parts[3] : parts[2] != 0 ? parts[2] : parts[1] != 0 ? parts[1] : parts[0];
}

// Has the sign of a / b - rounded.
static double quotient_error(double a, double b, double rounded) {
  if (!isfinite(a) || !isfinite(b) || b == 0) return 0;
  if (isinf(rounded)) return -rounded;
  const double rest = rounded == 0 ? a : fma_error(-rounded, b, a, 0);
  return b < 0 ? -rest : rest;
}

#define FLOAT_FUNCTIONS(name, real, bits)                                                \
  HELPER real saturate_##name(real x) { return x > 0 ? (x < 1 ? x : 1) : 0; }            \
  HELPER real minimum_##name(real a, real b) {                                           \
    return a == b ? as_##real(as_##bits(a) | as_##bits(b)) : a < b || b != b ? a : b;    \
  }                                                                                      \
  HELPER real maximum_##name(real a, real b) {                                           \
    return a == b ? as_##real(as_##bits(a) & as_##bits(b)) : a > b || b != b ? a : b;    \
  }                                                                                      \
  HELPER real direct_##name(real nearest, double error, int mode) {                      \
    const bool is_negative = as_##bits(nearest) < 0;                                     \
    const bool is_short = is_negative ? error < 0 : error > 0;                           \
    const bool is_long = is_negative ? error > 0 : error < 0;                            \
    const bool goes_out = mode == (is_negative ? DOWN : UP);                             \
    return as_##real(as_##bits(nearest) + (goes_out ? (bits)is_short : -(bits)is_long)); \
  }                                                                                      \
  HELPER real multiply_##name(real a, real b, int mode) {                                \
    return direct_##name(a * b, fma_error(a, b, 0, a * b), mode);                        \
  }                                                                                      \
  HELPER real divide_##name(real a, real b, int mode) {                                  \
    const real nearest = quotient_##name(a, b);                                          \
    return direct_##name(nearest, quotient_error(a, b, nearest), mode);                  \
  }                                                                                      \
  HELPER real root_##name(real a, int mode) {                                            \
    const real nearest = sqrt_##name(a);                                                 \
    return direct_##name(nearest, fma_error(-nearest, nearest, a, 0), mode);             \
  }                                                                                      \
  HELPER real name##_from_parts(real nearest, double high, double low, int mode) {       \
    return direct_##name(nearest, (high - nearest) + low, mode);                         \
  }                                                                                      \
  HELPER real name##_from_s64(long x, int mode) {                                        \
    return name##_from_parts(x, x & ~0xFFFFFFFFL, (uint)x, mode);                        \
  }                                                                                      \
  HELPER real name##_from_u64(ulong x, int mode) {                                       \
    return name##_from_parts(x, x & ~0xFFFFFFFFUL, (uint)x, mode);                       \
  }
FLOAT_FUNCTIONS(f32, float, int)
FLOAT_FUNCTIONS(f64, double, long)

// The operands of halves come as doubles.
#define minimum_f16 minimum_f64
#define maximum_f16 maximum_f64
#define minimum_bf16 minimum_f64
#define maximum_bf16 maximum_f64

// Rounding down, an exact zero is negative unless both terms are positive; hence the negations.
HELPER double fma_f64(double a, double b, double c, int mode) {
  const double nearest = mode == DOWN ? -fma(-a, b, -c) : fma(a, b, c);
  return direct_f64(nearest, fma_error(a, b, c, nearest), mode);
}

// expf has one of these, so it is worth a quicker way: here the product is exact as a double.
HELPER float fma_f32(float a, float b, float c, int mode) {
  const float nearest = mode == DOWN ? -fma(-a, b, -c) : fma(a, b, c);
  const double product = (double)a * b, sum = product + c;
  return direct_f32(nearest, (sum - nearest) + sum_error(product, c, sum), mode);
}

HELPER float narrow(double x, int mode) {
  return mode == NEAREST ? (float)x : direct_f32(x, x - (float)x, mode);
}

// An inexact result that is made odd can be rounded again, to fewer bits, with no harm.
HELPER double to_odd(double down, double up) {
  return down == up || as_ulong(down) & 1 ? down : up;
}
#define fma_to_odd(a, b, c) to_odd(fma_f64(a, b, c, UP), fma_f64(a, b, c, DOWN))
#define odd_from_s64(x) to_odd(f64_from_s64(x, UP), f64_from_s64(x, DOWN))
#define odd_from_u64(x) to_odd(f64_from_u64(x, UP), f64_from_u64(x, DOWN))

HELPER double from_bf16(ushort x) { return as_float((uint)x << 16); }

HELPER double from_f16(ushort x) {
  const uint rest = (uint)(x & 0x7FFF) << 13;
  const float size = rest >= 0x0F800000   ? as_float(rest | 0x7F800000)
                     : rest >= 0x00800000 ? as_float(rest + 0x38000000)
                                          : (x & 0x3FF) * 0x1p-24f;
  return as_float(as_uint(size) | (uint)(x & 0x8000) << 16);
}

// Inlined, it makes a kernel of halves take many seconds to compile.
RARE __attribute__((const)) ushort to_16_bits(double x, int fraction_bits, int bias, int mode) {
  const ulong size = as_ulong(x) & ~0UL >> 1;
  const bool is_negative = as_long(x) < 0;
  const ulong infinity = (ulong)(2 * bias + 1) << fraction_bits;
  const int exponent = (int)(size >> 52) - 1023 + bias;
  const ulong digits = size & low_bits(52) | (ulong)(size >> 52 != 0) << 52;
  const int wanted = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  const int dropped = wanted > 60 ? 60 : wanted;
  const bool goes_out = mode == (is_negative ? DOWN : UP);
  const ulong nudge = mode == NEAREST ? low_bits(dropped - 1) + (digits >> dropped & 1)
                      : goes_out      ? low_bits(dropped)
                                      : 0;
  const ulong bits =
      ((digits + nudge) >> dropped) + ((ulong)(exponent < 1 ? 0 : exponent - 1) << fraction_bits);
  const ulong most = mode == NEAREST || goes_out || size >> 52 == 0x7FF ? infinity : infinity - 1;
  return x != x ? 0x7FFF : (bits < most ? bits : most) | (uint)is_negative << 15;
}
#define to_f16(x, mode) to_16_bits(x, 10, 15, mode)
#define to_bf16(x, mode) to_16_bits(x, 7, 127, mode)

HELPER uint to_tf32(float x, uint nudge) {
  return (x != x ? as_uint(GPU_NAN) : as_uint(x) + nudge) & 0xFFFFE000;
}

// These saturate. The top exponent of e4m3 holds numbers, so large ones are halved on the way.
HELPER uchar to_e4m3(double x) {
  const double size = at_most(fabs(x), 448);
  const uint bits = to_16_bits(size < 16 ? size : size / 2, 3, 7, NEAREST) + (size < 16 ? 0 : 8);
  return x != x ? 0x7F : bits | as_ulong(x) >> 63 << 7;
}
HELPER uchar to_e5m2(double x) {
  return x != x ? 0x7F
                : to_16_bits(at_most(fabs(x), 57344), 2, 15, NEAREST) | as_ulong(x) >> 63 << 7;
}
HELPER double from_e4m3(uchar x) {
  return (x & 0x7F) == 0x7F ? GPU_NAN : 256 * from_f16((x & 0x80) << 8 | (x & 0x7F) << 7);
}
HELPER double from_e5m2(uchar x) { return from_f16(x << 8); }
