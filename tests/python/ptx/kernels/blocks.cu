// Kernels whose threads share memory and meet at barriers. Any block size will do, unless noted.

extern __shared__ float4 dynamic_memory[];

template <class T>
__device__ T* shared_array() {
  return reinterpret_cast<T*>(dynamic_memory);
}

__device__ __noinline__ long long block_sum(long long value) {
  long long* sums = shared_array<long long>();
  sums[threadIdx.x] = value;
  for (unsigned count = blockDim.x; count > 1; count = (count + 1) / 2) {
    __syncthreads();
    if (threadIdx.x < count / 2) sums[threadIdx.x] += sums[threadIdx.x + (count + 1) / 2];
  }
  __syncthreads();
  const long long sum = sums[0];
  __syncthreads();
  return sum;
}

__device__ unsigned finished_blocks = 0;

// The block that ends last adds up the sums of all.
__global__ void total(const int* in, volatile long long* partial, long long* out, int n) {
  __shared__ bool is_last;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  long long sum = block_sum(i < n ? in[i] : 0);
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last) return;
  sum = 0;
  for (int k = threadIdx.x; k < gridDim.x; k += blockDim.x) sum += partial[k];
  sum = block_sum(sum);
  if (threadIdx.x == 0) *out = sum;
}

__global__ void scan(const int* in, int* out) {
  int* from = shared_array<int>();
  int* to = from + blockDim.x;
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  from[t] = in[i];
  for (int distance = 1; distance < blockDim.x; distance *= 2) {
    __syncthreads();
    to[t] = from[t] + (t >= distance ? from[t - distance] : 0);
    int* const done = to;
    to = from;
    from = done;
  }
  out[i] = from[t];
}

__global__ void bitonic_sort(float* rows) {
  constexpr int length = 256;
  __shared__ float keys[length];
  float* row = rows + blockIdx.x * length;
  for (int i = threadIdx.x; i < length; i += blockDim.x) keys[i] = row[i];
#pragma unroll 1
  for (int run = 2; run <= length; run *= 2) {
#pragma unroll 1
    for (int distance = run / 2; distance > 0; distance /= 2) {
      __syncthreads();
      for (int i = threadIdx.x; i < length; i += blockDim.x) {
        const int other = i ^ distance;
        if (other < i || (keys[i] > keys[other]) != ((i & run) == 0)) continue;
        const float key = keys[i];
        keys[i] = keys[other];
        keys[other] = key;
      }
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) row[i] = keys[i];
}

__global__ void odd_even_sort(int* rows, int* negatives) {
  int* keys = rows + blockIdx.x * blockDim.x;
  const int t = threadIdx.x;
  const int count = __syncthreads_count(keys[t] < 0);
  if (t == 0) negatives[blockIdx.x] = count;
  for (int phase = 0;; phase ^= 1) {
    const bool is_disordered = t + 1 < blockDim.x && keys[t] > keys[t + 1];
    if (!__syncthreads_or(is_disordered)) break;
    if (is_disordered && t % 2 == phase) keys[t] = atomicExch(keys + t + 1, keys[t]);
    __syncthreads();
  }
}

__global__ void histogram(const unsigned char* bytes, unsigned* counts, int n) {
  __shared__ unsigned bins[256];
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) bins[bin] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    atomicAdd(&bins[bytes[i]], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < 256; bin += blockDim.x) atomicAdd(&counts[bin], bins[bin]);
}

__global__ void transpose(const float* in, float* out, int rows, int columns) {
  __shared__ float tile[32][33];
  const int top = blockIdx.y * 32, left = blockIdx.x * 32;
  for (int y = threadIdx.y; y < 32 && top + y < rows; y += blockDim.y) {
    for (int x = threadIdx.x; x < 32 && left + x < columns; x += blockDim.x) {
      tile[y][x] = in[(top + y) * columns + left + x];
    }
  }
  __syncthreads();
  for (int x = threadIdx.y; x < 32 && left + x < columns; x += blockDim.y) {
    for (int y = threadIdx.x; y < 32 && top + y < rows; y += blockDim.x) {
      out[(left + x) * rows + top + y] = tile[y][x];
    }
  }
}

// Takes a square block.
__global__ void matmul(const float* a, const float* b, float* c, int n) {
  const int side = blockDim.x, x = threadIdx.x, y = threadIdx.y;
  const int row = blockIdx.y * side + y, column = blockIdx.x * side + x;
  float* a_tile = shared_array<float>();
  float* b_tile = a_tile + side * side;
  float sum = 0;
  for (int start = 0; start < n; start += side) {
    a_tile[y * side + x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    b_tile[y * side + x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < side; ++k) sum += a_tile[y * side + k] * b_tile[k * side + x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

__global__ void gravity(const float4* bodies, float3* pulls, int n) {
  float4* tile = shared_array<float4>();
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 self = bodies[min(i, n - 1)];
  float3 pull = {0, 0, 0};
  for (int start = 0; start < n; start += blockDim.x) {
    tile[threadIdx.x] = start + threadIdx.x < n ? bodies[start + threadIdx.x] : float4{};
    __syncthreads();
    for (int k = 0; k < blockDim.x; ++k) {
      const float x = tile[k].x - self.x, y = tile[k].y - self.y, z = tile[k].z - self.z;
      const float nearness = rsqrtf(x * x + y * y + z * z + 0.1f);
      const float weight = tile[k].w * nearness * nearness * nearness;
      pull = {pull.x + weight * x, pull.y + weight * y, pull.z + weight * z};
    }
    __syncthreads();
  }
  if (i < n) pulls[i] = pull;
}

// Threads past the end leave before the barrier. A neighbour is in shared or in global memory.
__global__ void smooth(const int* in, int* out, int n) {
  int* tile = shared_array<int>();
  const int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (i >= n) return;
  tile[t] = in[i];
  __syncthreads();
  const int* left = t > 0 ? tile + t - 1 : in + max(i - 1, 0);
  const int* right = t + 1 < blockDim.x && i + 1 < n ? tile + t + 1 : in + min(i + 1, n - 1);
  out[i] = *left + 2 * tile[t] + *right;
}

__global__ void fft(float2* rows, int log_length) {
  float2* points = shared_array<float2>();
  const int length = 1 << log_length;
  float2* row = rows + blockIdx.x * length;
  for (int i = threadIdx.x; i < length; i += blockDim.x) {
    points[__brev(i) >> (32 - log_length)] = row[i];
  }
  for (int half = 1; half < length; half *= 2) {
    __syncthreads();
    for (int k = threadIdx.x; k < length / 2; k += blockDim.x) {
      const int i = k / half * 2 * half + k % half;
      float sine, cosine;
      sincospif(-float(k % half) / half, &sine, &cosine);
      const float2 even = points[i], odd = points[i + half];
      const float2 turned = {odd.x * cosine - odd.y * sine, odd.x * sine + odd.y * cosine};
      points[i] = {even.x + turned.x, even.y + turned.y};
      points[i + half] = {even.x - turned.x, even.y - turned.y};
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) row[i] = points[i];
}

// A private array that is indexed at run time must outlast the barriers.
__global__ void rotate_rows(int* rows, int length) {
  int* mailbox = shared_array<int>();
  int* row = rows + (blockIdx.x * blockDim.x + threadIdx.x) * length;
  int own[16];
  for (int k = 0; k < length; ++k) own[k] = row[k];
#pragma unroll 1
  for (int k = 0; k < length; ++k) {
    mailbox[(threadIdx.x + 1) % blockDim.x] = own[k];
    __syncthreads();
    own[k] = mailbox[threadIdx.x];
    __syncthreads();
  }
  for (int k = 0; k < length; ++k) row[k] = own[length - 1 - k];
}

// Each thread waits for the one after it, so running them one by one in order would never end.
__global__ void relay(const int* in, int* out) {
  __shared__ volatile int turn, sum;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x == 0) turn = blockDim.x - 1, sum = 0;
  __syncthreads();
  while (turn != threadIdx.x) __nanosleep(20);
  out[i] = sum = sum + in[i];
  __threadfence_block();
  turn = threadIdx.x - 1;
}

__global__ void locked_maximum(const float* in, int* lock, volatile float* best, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  while (atomicCAS(lock, 0, 1) != 0) continue;
  __threadfence();
  best[0] = fmaxf(best[0], in[i]);
  best[1] = best[1] + 1;
  __threadfence();
  atomicExch(lock, 0);
}
