// Numbers of 16 and 8 bits.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "probe.cuh"

template <class One, class Two>
__device__ void arithmetic(Probe& p) {
  const One a = 9 * p.real(0), b = 300 * p.real(1), c = __habs(a);
  const Two u{a, b}, v{b, c};
  SAME(float(__hadd_rn(a, b)));
  SAME(float(__hfma_relu(a, b, c)));
  SAME(float(__hmul_sat(a, c)));
  NEAR_HALF(a / b);
  SAME(__high2float(__hfma2(u, v, __lowhigh2highlow(u))));
  SAME(__low2float(__hcmadd(u, v, u)));
  SAME(__low2float(__hmax2_nan(u, v)));
  SAME(__high2float(__hgtu2(u, v)));
  EXACT(__hlt2_mask(u, v));
  EXACT(__hble2(u, v) + 2 * __hisinf(b * b) + 8 * (a < b));
  EXACT(int(b));
  EXACT((unsigned long long)b);
  SAME(float(One((long long)p.wide(2) >> 50)));
  SAME(float(One(double(p.real(2)) / 3)));
  SAME(float(hrint(b)));
  SAME(float(hfloor(a)));
  NEAR_HALF(hexp(a));
  NEAR_HALF(hlog(c));
  NEAR_HALF(hsin(a));
  NEAR_HALF(hrsqrt(c));
  NEAR_HALF(htanh(a));
  NEAR_HALF(__high2float(h2exp2(u)));
  SAME(__high2float(__shfl_xor_sync(~0u, u, 5)));
  __shared__ Two sums[96];
  sums[threadIdx.x] = u;
  atomicAdd(&sums[threadIdx.x], v);
  atomicAdd(&sums[threadIdx.x].y, a);
  SAME(__high2float(sums[threadIdx.x]));
}

PROBE(half_arithmetic) { arithmetic<__half, __half2>(p); }
PROBE(bfloat_arithmetic) { arithmetic<__nv_bfloat16, __nv_bfloat162>(p); }

PROBE(eight_bit_floats) {
  const float x = ldexpf(p.real(0), t % 32 - 14);
  EXACT(__nv_fp8_e4m3(x).__x);
  EXACT(__nv_fp8_e5m2(x).__x);
  SAME(float(__nv_fp8_e4m3(x)));
  SAME(float(__nv_fp8_e5m2(__half(x))));
}
