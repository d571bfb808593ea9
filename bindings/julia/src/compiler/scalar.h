// What all C that is compiled from Julia starts with. Numbers have Julia's names.
#ifdef __OPENCL_VERSION__

#pragma OPENCL FP_CONTRACT OFF
// Two arrays of different types may be views of one memory. NVRTC assumes that by itself.
#define J_NUMBER __attribute__((may_alias))
#define J_LONG long
#define J_FUNCTION static inline
#define J_TABLE __constant
#define J_GLOBAL __global
#define J_SHARED __local
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define J_HAS_FLOAT64
#endif

#define j_Float32(bits) as_float((uint)(bits))
#define j_Float64(bits) as_double((ulong)(bits))
#define j_bits_of_Float32(x) as_uint(x)
#define j_bits_of_Float64(x) as_ulong(x)
#define j_to_Int32(x) convert_int_sat(x)
#define j_to_UInt32(x) convert_uint_sat(x)
#define j_to_Int64(x) convert_long_sat(x)
#define j_to_UInt64(x) convert_ulong_sat(x)
#define j_count_ones32(x) popcount((uint)(x))
#define j_count_ones64(x) popcount((ulong)(x))
#define j_leading_zeros32(x) clz((uint)(x))
#define j_leading_zeros64(x) clz((ulong)(x))
#define j_mul_high(a, b) mul_hi((ulong)(a), (ulong)(b))
#define j_signed_mul_high(a, b) mul_hi((long)(a), (long)(b))

J_FUNCTION float j_widen(ushort h) { return vload_half(0, (half*)&h); }

J_FUNCTION ushort j_round32(float x) {
  ushort h;
  vstore_half_rte(x, 0, (half*)&h);
  return h;
}

#else

#define J_NUMBER
#define J_LONG long long
#define J_FUNCTION static __device__ inline
#define J_TABLE static __device__ const
#define J_GLOBAL
#define J_SHARED
#define J_HAS_FLOAT64

#define j_Float32(bits) __uint_as_float(bits)
#define j_Float64(bits) __longlong_as_double(bits)
#define j_bits_of_Float32(x) __float_as_uint(x)
#define j_bits_of_Float64(x) ((UInt64)__double_as_longlong(x))
#define j_to_Int32(x) (sizeof(x) == 4 ? __float2int_rz(x) : __double2int_rz(x))
#define j_to_UInt32(x) (sizeof(x) == 4 ? __float2uint_rz(x) : __double2uint_rz(x))
#define j_to_Int64(x) (sizeof(x) == 4 ? __float2ll_rz(x) : __double2ll_rz(x))
#define j_to_UInt64(x) (sizeof(x) == 4 ? __float2ull_rz(x) : __double2ull_rz(x))
#define j_count_ones32(x) __popc(x)
#define j_count_ones64(x) __popcll(x)
#define j_leading_zeros32(x) __clz((int)(x))
#define j_leading_zeros64(x) __clzll((long long)(x))
#define j_mul_high(a, b) __umul64hi(a, b)
#define j_signed_mul_high(a, b) __mul64hi(a, b)

J_FUNCTION float j_widen(unsigned short h) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
  return x;
}

// Through 32 bits: where the low byte of cvt's own result is stored, ptxas 13 converts its value.
J_FUNCTION unsigned short j_round32(float x) {
  unsigned both;
  asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {h, h}; }" : "=r"(both) : "f"(x));
  return both >> 16;
}

#endif

typedef unsigned char Bool;
typedef signed char Int8;
typedef unsigned char UInt8;
typedef short J_NUMBER Int16;
typedef unsigned short J_NUMBER UInt16;
typedef int J_NUMBER Int32;
typedef unsigned int J_NUMBER UInt32;
typedef J_LONG J_NUMBER Int64;
typedef unsigned J_LONG J_NUMBER UInt64;
typedef unsigned short J_NUMBER Float16;
typedef float J_NUMBER Float32;

#ifdef J_HAS_FLOAT64
typedef double J_NUMBER Float64;

// Rounds to odd on the way, so that rounding twice gives what rounding once would.
J_FUNCTION Float16 j_round64(Float64 x) {
  Float32 nearest = (Float32)x;
  UInt32 truncated = j_bits_of_Float32(nearest) - (fabs((Float64)nearest) > fabs(x));
  return j_round32(j_Float32(truncated | (x < nearest || x > nearest)));
}
#endif

J_FUNCTION UInt64 j_swap_bytes(UInt64 x) {
  x = (x & 0x00ff00ff00ff00ffUL) << 8 | (x >> 8 & 0x00ff00ff00ff00ffUL);
  x = (x & 0x0000ffff0000ffffUL) << 16 | (x >> 16 & 0x0000ffff0000ffffUL);
  return x << 32 | x >> 32;
}

// Whether `r` is not the whole product.
#define j_signed_overflow(a, b, r) \
  ((Int64)((UInt64)(a) * (UInt64)(b)) != (r) || j_signed_mul_high(a, b) != (Int64)(r) >> 63)
#define j_unsigned_overflow(a, b, r) ((UInt64)(a) * (UInt64)(b) != (r) || j_mul_high(a, b) != 0)

// A NaN wins, and -0 is less than 0.
#define j_min(a, b) (a < b ? a : b < a ? b : a != b ? a + b : signbit(a) ? a : b)
#define j_max(a, b) (a > b ? a : b > a ? b : a != b ? a + b : signbit(a) ? b : a)
