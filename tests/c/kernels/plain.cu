// For the launch check where little is known of the types. To make plain.ptx:
//   nvcc -ptx -arch=compute_75 plain.cu

extern "C" __global__ void scale(const float* in, float* out, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = factor * in[i];
}

// Its mangled name holds the types.
__global__ void scale_mangled(const float* in, float* out, float factor, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = factor * in[i];
}

// Nothing in the PTX says that `address` is one.
extern "C" __global__ void keep_address(const void** out, const void* address) { *out = address; }
