// The kernels of bench_julia.jl, as a CUDA C programmer writes them. Matrices are column-major.

extern "C" __global__ void saxpy(float* out, const float* x, const float* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    out[i] = 2.0f * x[i] + y[i];
  }
}

extern "C" __global__ void stencil(float* out, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i == 0 || j == 0 || i >= n - 1 || j >= n - 1) return;
  const int at = i + j * n;
  out[at] = x[at - 1] + x[at + 1] + x[at - n] + x[at + n] - 4.0f * x[at];
}

extern "C" __global__ void matmul(float* c, const float* a, const float* b, int n) {
  __shared__ float left[16][16], right[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  const int i = blockIdx.x * 16 + x, j = blockIdx.y * 16 + y;
  float total = 0.0f;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[i + (start + y) * n];
    right[y][x] = b[start + x + j * n];
    __syncthreads();
    for (int k = 0; k < 16; ++k) total += left[k][x] * right[y][k];
    __syncthreads();
  }
  c[i + j * n] = total;
}

extern "C" __global__ void total(float* out, const float* x, int n) {
  float own = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    own += x[i];
  }
  for (int delta = 16; delta > 0; delta /= 2) own += __shfl_down_sync(0xffffffff, own, delta);
  if (threadIdx.x % 32 == 0) atomicAdd(out + blockIdx.x, own);
}

extern "C" __global__ void waves(float* out, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float value = x[i];
  float own = 0.0f;
  for (int k = 1; k <= 8; ++k) own += sinf(k * value) * expf(-value / k);
  out[i] = own;
}
