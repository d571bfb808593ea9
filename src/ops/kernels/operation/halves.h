// Between floats and the bits of float16 and bfloat16. Each rounds to the nearest, ties to even.
#if KERNA_CUDA_C
KERNA_INLINE float kerna_half_to_float(ushort bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
// Through 32 bits: where the low byte of cvt's own result is stored, ptxas 13 converts its value.
KERNA_INLINE ushort kerna_float_to_half(float x) {
  uint both;
  asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {h, h}; }" : "=r"(both) : "f"(x));
  return both >> 16;
}
#else
KERNA_INLINE float kerna_half_to_float(ushort bits) { return vload_half(0, (half*)&bits); }
KERNA_INLINE ushort kerna_float_to_half(float x) {
  ushort bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}
#endif

KERNA_INLINE float kerna_bfloat16_to_float(ushort bits) {
  return kerna_bits_float((uint)bits << 16);
}
KERNA_INLINE ushort kerna_float_to_bfloat16(float x) {
  const uint bits = kerna_float_bits(x);
  return x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#if KERNA_HAS_DOUBLE
// Rounds to odd, so that rounding again to fewer bits gives what rounding once would.
KERNA_INLINE float kerna_to_odd_float(double x) {
  const float near = (float)x;
  const uint bits = kerna_float_bits(near) - (fabs((double)near) > fabs(x));
  return kerna_bits_float(bits | (x < near || x > near));
}
KERNA_INLINE ushort kerna_double_to_half(double x) {
  return kerna_float_to_half(kerna_to_odd_float(x));
}
KERNA_INLINE ushort kerna_double_to_bfloat16(double x) {
  return kerna_float_to_bfloat16(kerna_to_odd_float(x));
}
#endif

#define half_to_float(bits) kerna_half_to_float(bits)
#define float_to_half(x) kerna_float_to_half(x)
#define double_to_half(x) kerna_double_to_half(x)
#define bfloat16_to_float(bits) kerna_bfloat16_to_float(bits)
#define float_to_bfloat16(x) kerna_float_to_bfloat16(x)
#define double_to_bfloat16(x) kerna_double_to_bfloat16(x)
