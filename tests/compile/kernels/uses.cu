// Ways to use a 64-bit parameter, which PTX must be read to tell apart.
extern "C" __global__ void strided(const float* in, float* out, size_t count) {
  for (size_t i = threadIdx.x; i < count; i += blockDim.x) out[i] = in[i];
}

extern "C" __global__ void scaled(double* out, long long stride, double value) {
  out[threadIdx.x * stride] = value;
}

extern "C" __global__ void stored(float** table, float* pointer, unsigned long long number) {
  table[0] = pointer;
  table[1] = reinterpret_cast<float*>(number);
}

extern "C" __global__ void between(const float* first, const float* last, float* sum) {
  for (const float* item = first; item < last; ++item) atomicAdd(sum, *item);
}

extern "C" __global__ void offset_in_shared(size_t offset, char* out) {
  __shared__ char bytes[64];
  bytes[threadIdx.x] = 1;
  __syncthreads();
  *out = bytes[offset];
}

__device__ __noinline__ void set(float* out) { *out = 1; }
extern "C" __global__ void calls(float* out) { set(out + threadIdx.x); }

extern "C" __global__ void sampled(cudaTextureObject_t texture, float* out) {
  *out = tex2D<float>(texture, 0.5F, 0.5F);
}
