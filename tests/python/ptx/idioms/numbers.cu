// The math library and the intrinsics.
#include "probe.cuh"

PROBE(elementary_float) {
  const float u = p.real(0), x = 20 * p.real(1), y = fabs(x) + float(0.01);
  NEAR(expf(x));
  NEAR(exp2f(x));
  NEAR(exp10f(x));
  NEAR(expm1f(x));
  NEAR(sinhf(x));
  NEAR(coshf(x));
  NEAR(tanhf(x));
  NEAR(asinhf(x));
  NEAR(atanf(x));
  NEAR(cbrtf(x));
  NEAR(sinpif(x));
  NEAR(cospif(x));
  NEAR(logf(y));
  NEAR(log2f(y));
  NEAR(log10f(y));
  NEAR(log1pf(y));
  NEAR(rsqrtf(y));
  NEAR(rcbrtf(y));
  NEAR(asinf(u));
  NEAR(acosf(u));
  NEAR(atanhf(u));
  NEAR(tanf(x * 1e9f));
  NEAR(powf(y, u));
  NEAR(atan2f(y, u));
  NEAR(hypotf(y, u));
}

PROBE(special_float) {
  const float u = p.real(0), x = 20 * p.real(1), y = fabs(x) + float(0.01);
  NEAR(erff(x));
  NEAR(erfcf(x));
  NEAR(erfcxf(x));
  NEAR(normcdff(x));
  NEAR(tgammaf(x));
  NEAR(j0f(x));
  NEAR(cyl_bessel_i0f(x));
  NEAR(lgammaf(y));
  NEAR(y1f(y));
  NEAR(erfinvf(u));
  NEAR(normcdfinvf(fabs(u)));
  NEAR(norm3df(x, y, u));
}

PROBE(rounding_float) {
  const float x = p.real(0) * 1e6f, y = int(p.word(1) % 64 - 32) / 4.0f;
  int whole;
  float part;
  SAME(roundf(y));
  SAME(rintf(y));
  SAME(nearbyintf(y));
  SAME(truncf(y));
  SAME(ceilf(y));
  SAME(floorf(y));
  SAME(logbf(y));
  SAME(fmodf(x, y));
  SAME(remainderf(x, y));
  SAME(fdimf(x, y));
  SAME(nextafterf(x, y));
  SAME(copysignf(x, y));
  SAME(fminf(x, y));
  SAME(frexpf(x, &whole));
  SAME(ldexpf(x, int(p.word(2) % 400) - 200));
  SAME(modff(x, &part));
  SAME(remquof(x, y, &whole));
  EXACT(llroundf(y));
  EXACT(lrintf(y));
  EXACT(ilogbf(y));
  EXACT(isinf(x / y) + 2 * isnan(y / y) + 4 * signbit(y));
  EXACT((unsigned char)(fabs(y) * 9));
  EXACT((long long)(x * x * x * x));
}

PROBE(elementary_double) {
  const double u = p.real(0), x = 20 * p.real(1), y = fabs(x) + double(0.01);
  NEAR_DOUBLE(exp(x));
  NEAR_DOUBLE(exp2(x));
  NEAR_DOUBLE(exp10(x));
  NEAR_DOUBLE(expm1(x));
  NEAR_DOUBLE(sinh(x));
  NEAR_DOUBLE(cosh(x));
  NEAR_DOUBLE(tanh(x));
  NEAR_DOUBLE(asinh(x));
  NEAR_DOUBLE(atan(x));
  NEAR_DOUBLE(cbrt(x));
  NEAR_DOUBLE(sinpi(x));
  NEAR_DOUBLE(cospi(x));
  NEAR_DOUBLE(log(y));
  NEAR_DOUBLE(log2(y));
  NEAR_DOUBLE(log10(y));
  NEAR_DOUBLE(log1p(y));
  NEAR_DOUBLE(rsqrt(y));
  NEAR_DOUBLE(rcbrt(y));
  NEAR_DOUBLE(asin(u));
  NEAR_DOUBLE(acos(u));
  NEAR_DOUBLE(atanh(u));
  NEAR_DOUBLE(tan(x * 1e9f));
  NEAR_DOUBLE(pow(y, u));
  NEAR_DOUBLE(atan2(y, u));
  NEAR_DOUBLE(hypot(y, u));
}

PROBE(special_double) {
  const double u = p.real(0), x = 20 * p.real(1), y = fabs(x) + double(0.01);
  NEAR_DOUBLE(erf(x));
  NEAR_DOUBLE(erfc(x));
  NEAR_DOUBLE(erfcx(x));
  NEAR_DOUBLE(normcdf(x));
  NEAR_DOUBLE(tgamma(x));
  NEAR_DOUBLE(j0(x));
  NEAR_DOUBLE(cyl_bessel_i0(x));
  NEAR_DOUBLE(lgamma(y));
  NEAR_DOUBLE(y1(y));
  NEAR_DOUBLE(erfinv(u));
  NEAR_DOUBLE(normcdfinv(fabs(u)));
  NEAR_DOUBLE(norm3d(x, y, u));
}

PROBE(rounding_double) {
  const double x = p.real(0) * 1e6f, y = int(p.word(1) % 64 - 32) / 4.0f;
  int whole;
  double part;
  SAME(round(y));
  SAME(rint(y));
  SAME(nearbyint(y));
  SAME(trunc(y));
  SAME(ceil(y));
  SAME(floor(y));
  SAME(logb(y));
  SAME(fmod(x, y));
  SAME(remainder(x, y));
  SAME(fdim(x, y));
  SAME(nextafter(x, y));
  SAME(copysign(x, y));
  SAME(fmin(x, y));
  SAME(frexp(x, &whole));
  SAME(ldexp(x, int(p.word(2) % 400) - 200));
  SAME(modf(x, &part));
  SAME(remquo(x, y, &whole));
  EXACT(llround(y));
  EXACT(lrint(y));
  EXACT(ilogb(y));
  EXACT(isinf(x / y) + 2 * isnan(y / y) + 4 * signbit(y));
  EXACT((unsigned char)(fabs(y) * 9));
  EXACT((long long)(x * x * x * x));
}

PROBE(float_intrinsics) {
  const float x = 3 * p.real(0), y = fabsf(p.real(1)) + 0.1f;
  NEAR(__expf(x));
  NEAR(__exp10f(x));
  NEAR(__sinf(x));
  NEAR(__cosf(x));
  NEAR_HALF(__tanhf(x));
  NEAR(__logf(y));
  NEAR(__log10f(y));
  NEAR(__tanf(y));
  NEAR(__powf(y, x));
  NEAR(__fdividef(y, x));
  SAME(__fadd_rd(x, y));
  SAME(__fmul_ru(x, y));
  SAME(__fdiv_rz(x, y));
  SAME(__dadd_ru(x, y));
  SAME(__dmul_rd(x, y));
  SAME(__ddiv_rz(x, y));
  SAME(__frsqrt_rn(y));
  SAME(__fsqrt_rd(y));
  SAME(__frcp_ru(y));
  SAME(__saturatef(y));
  SAME(__dsqrt_ru(y));
  SAME(__fmaf_ieee_rz(x, y, x));
  SAME(__ull2float_rz(p.wide(2)));
  SAME(fmaxf(fmaxf(x, y), p.real(2)));
}

PROBE(integer_intrinsics) {
  const unsigned a = p.word(0), b = p.word(1), c = p.word(2);
  const long long w = p.wide(3), v = p.wide(5) >> t % 60 | 1;
  EXACT(__mul24(a, b));
  EXACT(__umul24(a, b));
  EXACT(__mulhi(a, b));
  EXACT(__hadd(a, b));
  EXACT(__rhadd(a, b));
  EXACT(__uhadd(a, b));
  EXACT(__urhadd(a, b));
  EXACT(__sad(a, b, c));
  EXACT(__usad(a, b, c));
  EXACT(__byte_perm(a, b, c));
  EXACT(__funnelshift_lc(a, b, c));
  EXACT(__funnelshift_r(a, b, c));
  EXACT(__dp4a(a, b, c));
  EXACT(__dp2a_hi(a, b, c));
  EXACT(__ffsll(w << t % 64));
  EXACT(__clzll(w << t % 64));
  EXACT(__brevll(w << t % 64));
  EXACT(__popcll(w << t % 64));
  EXACT(llabs(w << t % 64));
  EXACT(__fns(a, b % 32, c % 5));
  EXACT(__dp4a(int(a), int(b), int(c)));
  EXACT(__mul64hi(w, v));
  EXACT(w / v);
  EXACT(w % v);
  EXACT(__int128(w) * w / v);
  EXACT((unsigned __int128)w * w % (unsigned long long)v);
  EXACT(short(a) / (short(b) | 1));
  EXACT((signed char)a % 7);
  EXACT(a << b % 32 | a >> -b % 32);
  SAME(double(__int128(w) * v));
  EXACT(__vimax3_s32(a, b, c));
  EXACT(__viaddmin_s32_relu(a, b, c));
  EXACT(__vimax3_s16x2_relu(a, b, c));
  EXACT(__viaddmax_u16x2(a, b, c));
}

#define BOTH(name, ...)        \
  EXACT(name##2(__VA_ARGS__)); \
  EXACT(name##4(__VA_ARGS__))

PROBE(packed_integers) {
  const unsigned a = p.word(0), b = t % 2 ? p.word(1) : a ^ p.word(1) & 0x8100;
  BOTH(__vabs, a);
  BOTH(__vabsss, a);
  BOTH(__vneg, a);
  BOTH(__vnegss, a);
  BOTH(__vadd, a, b);
  BOTH(__vaddss, a, b);
  BOTH(__vaddus, a, b);
  BOTH(__vsub, a, b);
  BOTH(__vsubss, a, b);
  BOTH(__vsubus, a, b);
  BOTH(__vavgs, a, b);
  BOTH(__vavgu, a, b);
  BOTH(__vhaddu, a, b);
  BOTH(__vabsdiffs, a, b);
  BOTH(__vabsdiffu, a, b);
  BOTH(__vsads, a, b);
  BOTH(__vsadu, a, b);
  BOTH(__vmaxs, a, b);
  BOTH(__vminu, a, b);
  BOTH(__vcmpeq, a, b);
  BOTH(__vcmpgts, a, b);
  BOTH(__vcmpleu, a, b);
  BOTH(__vsetne, a, b);
  BOTH(__vsetlts, a, b);
  BOTH(__vsetgeu, a, b);
}
