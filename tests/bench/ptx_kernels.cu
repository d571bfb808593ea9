// What bench_ptx.py translates. ptx_kernels.cl has the same kernels, line for line.

__global__ void vector_add(const float* a, const float* b, float* c, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}

__global__ void stencil(const float* in, float* out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  const float* centre = in + (y + 1) * (n + 2) + x + 1;
  out[y * n + x] = 0.25f * (centre[-1] + centre[1] + centre[-n - 2] + centre[n + 2]);
}

__global__ void sparse_product(const int* starts, const int* columns, const float* values,
                               const float* x, float* y, int n) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int k = starts[row]; k < starts[row + 1]; ++k) sum += values[k] * x[columns[k]];
  y[row] = sum;
}

__global__ void mandelbrot(int* steps, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const float left = 3.0f * x / n - 2, top = 3.0f * y / n - 1.5f;
  float re = 0, im = 0;
  int step = 0;
  for (; step < 64 && re * re + im * im <= 4; ++step) {
    const float next = re * re - im * im + left;
    im = 2 * re * im + top;
    re = next;
  }
  steps[y * n + x] = step;
}

__global__ void softplus(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = logf(1 + expf(in[i]));
}

__global__ void reduction(const float* in, float* out) {
  __shared__ float sums[256];
  const int t = threadIdx.x;
  sums[t] = in[blockIdx.x * 256 + t];
  __syncthreads();
  for (int width = blockDim.x / 2; width > 0; width /= 2) {
    if (t < width) sums[t] += sums[t + width];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = sums[0];
}

__global__ void scan(const int* in, int* out) {
  __shared__ int sums[256];
  const int t = threadIdx.x, i = blockIdx.x * 256 + t;
  sums[t] = in[i];
  __syncthreads();
  for (int distance = 1; distance < blockDim.x; distance *= 2) {
    const int before = t >= distance ? sums[t - distance] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  out[i] = sums[t];
}

__global__ void histogram(const unsigned char* bytes, int* counts, int n) {
  __shared__ int bins[256];
  const int t = threadIdx.x;
  bins[t] = 0;
  __syncthreads();
  for (int k = 0; k < n; ++k) atomicAdd(&bins[bytes[(blockIdx.x * n + k) * 256 + t]], 1);
  __syncthreads();
  counts[blockIdx.x * 256 + t] = bins[t];
}

__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[16][17];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 16, top = blockIdx.y * 16;
  tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  out[(left + y) * n + top + x] = tile[x][y];
}

__global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[16][16], b_tile[16][16];
  const int x = threadIdx.x, y = threadIdx.y;
  const int column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

__global__ void n_body(const float4* bodies, float* potentials, int n) {
  __shared__ float4 tile[64];
  const int t = threadIdx.x, i = blockIdx.x * 64 + t;
  const float4 self = bodies[i];
  float sum = 0;
  for (int start = 0; start < n; start += 64) {
    tile[t] = bodies[start + t];
    __syncthreads();
    for (int k = 0; k < 64; ++k) {
      const float x = tile[k].x - self.x, y = tile[k].y - self.y, z = tile[k].z - self.z;
      sum += tile[k].w * rsqrtf(x * x + y * y + z * z + 0.1f);
    }
    __syncthreads();
  }
  potentials[i] = sum;
}
