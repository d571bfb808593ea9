// Uses each header that must work with no options. One block of 32 threads.
#include <assert.h>
#include <cooperative_groups.h>
#include <cuComplex.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <curand_kernel.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include <cub/cub.cuh>
#include <cuda/std/complex>

extern "C" __global__ void libraries(float* out, const cuda::std::complex<float>* unused) {
  using Reduce = cub::BlockReduce<int32_t, 32>;
  __shared__ Reduce::TempStorage storage;
  const int32_t sum = Reduce(storage).Sum(static_cast<int32_t>(threadIdx.x));
  const auto block = cooperative_groups::this_thread_block();
  if (block.thread_rank() != 0) return;

  curandStatePhilox4_32_10_t state;
  curand_init(1, 0, 0, &state);
  const float random = curand_uniform(&state);
  out[0] = static_cast<float>(sum);
  out[1] = static_cast<float>(block.size());
  out[2] = __half2float(__float2half(2049.0F));
  out[3] = __bfloat162float(__float2bfloat16(257.0F));
  out[4] = cuCimagf(cuCmulf(make_cuComplex(1, 2), make_cuComplex(3, 4)));
  out[5] = cuda::std::norm(cuda::std::complex<float>(3, 4));
  out[6] = random > 0 && random <= 1 && random < INFINITY ? 1 : 0;
}
