// Lets the next kernel start at once, and only then does its work, slowly.
__global__ void produce(unsigned* out, unsigned seed) {
  cudaTriggerProgrammaticLaunchCompletion();
  for (int i = 0; i < 20000; ++i) seed = seed * 1664525 + 1013904223;
  out[threadIdx.x] = seed + threadIdx.x;
}

__global__ void waits_first(const unsigned* in, unsigned* out) {
  cudaGridDependencySynchronize();
  out[threadIdx.x] = __ldcg(in + threadIdx.x) + 1;
}

__global__ void reads_first(const unsigned* in, unsigned* out) {
  const unsigned own = __ldcg(out + threadIdx.x);
  cudaGridDependencySynchronize();
  out[threadIdx.x] = __ldcg(in + threadIdx.x) + 1 + own;
}

__global__ void one_waits_for_all(const unsigned* in, unsigned* out) {
  if (threadIdx.x == 0) cudaGridDependencySynchronize();
  __syncthreads();
  out[threadIdx.x] = __ldcg(in + threadIdx.x) + 1;
}

__global__ void writes_first(const unsigned* in, unsigned* out) {
  out[threadIdx.x] = 1;
  cudaGridDependencySynchronize();
  out[threadIdx.x] += __ldcg(in + threadIdx.x);
}

__global__ void never_waits(const unsigned* in, unsigned* out) {
  out[threadIdx.x] = in[threadIdx.x] + 1;
}
