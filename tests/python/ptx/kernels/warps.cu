// Kernels whose warps shuffle and vote. A block's last warp may be short, unless noted.

__device__ int lane() { return threadIdx.x % 32; }
__device__ int warp_width() { return min(32, blockDim.x - threadIdx.x / 32 * 32); }
__device__ unsigned warp_mask() { return 0xffffffff >> (32 - warp_width()); }

template <class T, class Join>
__device__ T warp_reduce(T value, Join join) {
#pragma unroll 1
  for (int distance = 16; distance > 0; distance /= 2) {
    const T other = __shfl_down_sync(warp_mask(), value, distance);
    if (lane() + distance < warp_width()) value = join(value, other);
  }
  return __shfl_sync(warp_mask(), value, 0);
}

template <class T, class Join>
__device__ T block_reduce(T value, Join join) {
  __shared__ T of_warp[32];
  value = warp_reduce(value, join);
  __syncthreads();
  if (lane() == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (int warp = 1; warp * 32 < blockDim.x; ++warp) value = join(value, of_warp[warp]);
  return value;
}

__global__ void dot(const double* x, const double* y, double* out, int n) {
  double sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    sum += x[i] * y[i];
  }
  sum = warp_reduce(sum, [](double a, double b) { return a + b; });
  if (lane() == 0) atomicAdd(out, sum);
}

__global__ void softmax(const float* in, float* out, int columns) {
  in += blockIdx.x * columns;
  out += blockIdx.x * columns;
  float top = -3e38f, sum = 0;
  for (int i = threadIdx.x; i < columns; i += blockDim.x) top = fmaxf(top, in[i]);
  top = block_reduce(top, [](float a, float b) { return fmaxf(a, b); });
  for (int i = threadIdx.x; i < columns; i += blockDim.x) sum += out[i] = expf(in[i] - top);
  sum = block_reduce(sum, [](float a, float b) { return a + b; });
  for (int i = threadIdx.x; i < columns; i += blockDim.x) out[i] /= sum;
}

__global__ void argmax(const unsigned* in, unsigned long long* best, int n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long key = i < n ? (unsigned long long)in[i] << 32 | ~i : 0;
  key = warp_reduce(key, [](auto a, auto b) { return a > b ? a : b; });
  if (lane() == 0) atomicMax(best, key);
}

// Eight lanes for each row, which leave their loops at different times. Takes a multiple of 8.
__global__ void sparse_tiles(const int* starts, const int* columns, const float* values,
                             const float* x, float* y, int rows) {
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 8;
  if (row >= rows) return;
  float sum = 0;
  for (int k = starts[row] + lane() % 8; k < starts[row + 1]; k += 8) {
    sum += values[k] * x[columns[k]];
  }
  for (int distance = 4; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(0xffu << (lane() & 24), sum, distance, 8);
  }
  if (lane() % 8 == 0) y[row] = sum;
}

// Warps are cut from the threads in order of x, then y.
__global__ void warp_scan(const int* in, int* out) {
  const int t = threadIdx.y * blockDim.x + threadIdx.x, size = blockDim.x * blockDim.y;
  const unsigned mask = 0xffffffff >> max(0, t / 32 * 32 + 32 - size);
  int sum = in[t];
  for (int distance = 1; distance < warpSize; distance *= 2) {
    const int other = __shfl_up_sync(mask, sum, distance);
    if (t % 32 >= distance) sum += other;
  }
  out[t] = sum;
}

__global__ void keep_positive(const int* in, int* out, int* count, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || in[i] <= 0) return;
  const unsigned active = __activemask();
  const int leader = __ffs(active) - 1;
  int start = 0;
  if (lane() == leader) start = atomicAdd(count, __popc(active));
  start = __shfl_sync(active, start, leader);
  out[start + __popc(active & ((1u << lane()) - 1))] = in[i];
}

__global__ void count_labels(const int* labels, int* counts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned present = __ballot_sync(warp_mask(), i < n);
  if (i >= n) return;
  const unsigned peers = __match_any_sync(present, labels[i]);
  if (lane() == __ffs(peers) - 1) atomicAdd(counts + labels[i], __popc(peers));
}

__global__ void collatz(const unsigned* starts, int* longest) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long value = starts[i];
  int steps = 0;
  for (; __any_sync(warp_mask(), value != 1); ++steps) {
    if (value != 1) value = value % 2 ? 3 * value + 1 : value / 2;
  }
  longest[i] = steps;
}

__global__ void rank_sort(int* keys) {
  __shared__ int tile[1024];
  const int i = blockIdx.x * blockDim.x + threadIdx.x, key = keys[i];
  int* const of_warp = tile + threadIdx.x - lane();
  of_warp[lane()] = key;
  __syncwarp(warp_mask());
  int rank = 0;
  for (int k = 0; k < warp_width(); ++k) rank += of_warp[k] < key + (k < lane());
  __syncwarp(warp_mask());
  of_warp[rank] = key;
  __syncwarp(warp_mask());
  keys[i] = of_warp[lane()];
}
