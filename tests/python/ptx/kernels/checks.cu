// Kernels for test_checks.py, which finds each line by its comment.

__global__ void fill(float* out, int shift) {
  out[(int)(blockIdx.x * blockDim.x + threadIdx.x) + shift] = 1;  // fill
}

__global__ void stencil(const float* u, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = u[i - 1] + u[i + 1];  // stencil
}

__global__ void follow(float* const* table, int index) {
  table[blockIdx.x][index] = blockIdx.x + 1;  // follow
}

__global__ void hop(float* from, float* to, int steps) {
  volatile long long distance = to - from;
  for (int i = 0; i < steps; ++i, from += distance) from[threadIdx.x] = i + 1;
}

__global__ void move_by(float* from, long long distance) { from[distance + threadIdx.x] = 1; }

struct Span {
  float* first;
  float* last;
};

__global__ void walk_back(Span span, int extra) {
  for (float* at = span.last; at != span.first - extra;) *--at = 1;  // walk_back
}

__global__ void widened(const float4* in, float4* out, int index) {
  out[index] = in[index];  // widened
}

struct Weights {
  int of[5];
};

__global__ void spaces(int* out, const __grid_constant__ Weights weights, int what, int index) {
  __shared__ int first[6], second[6];
  extern __shared__ int rest[];
  int own[6];
  for (int i = 0; i < 6; ++i) first[i] = second[i] = own[i] = out[0] + i;
  __syncthreads();
  if (what == 0) first[index] = 7;          // first
  if (what == 1) second[index] = 7;         // second
  if (what == 2) rest[index] = 7;           // rest
  if (what == 3) own[index] = 7;            // own
  if (what == 4) *out = weights.of[index];  // weights
  if (what == 5) rest[4] = 7;               // fixed
  __syncthreads();
  out[1] = first[out[0]] + second[out[0]] + own[out[0]];
}

__global__ void halve(int* out, int width) {
  __shared__ int sums[64];
  sums[threadIdx.x] = 1;
  for (; width > 0; width /= 2) {
    __syncthreads();
    if (threadIdx.x < width) sums[threadIdx.x] += sums[threadIdx.x + width];  // halve
  }
  if (threadIdx.x == 0) *out = sums[0];
}
