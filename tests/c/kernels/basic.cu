// The CUDA C twin of basic.cl.

extern "C" __global__ void offset(const int* in, int* out, int amount, int n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + amount;
}

// The stored value depends on the loop, which therefore runs, but an odd number never becomes 0.
extern "C" __global__ void slow_store(int* out, int value, unsigned odd, int rounds) {
  for (int round = 0; round < rounds; ++round) odd = odd * odd + 2;
  out[blockIdx.x * blockDim.x + threadIdx.x] = odd ? value : 0;
}

// sizes: the grid, the block, and the number of threads that ran. ids: each thread's six indices.
extern "C" __global__ void locate(int* sizes, int* ids) {
  const unsigned extents[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  const unsigned own[] = {blockIdx.x,  blockIdx.y,  blockIdx.z,
                          threadIdx.x, threadIdx.y, threadIdx.z};
  size_t i = 0;
  for (int axis = 2; axis >= 0; --axis) {
    i = (i * extents[axis] + own[axis]) * extents[3 + axis] + own[3 + axis];
  }
  for (int k = 0; k < 6; ++k) {
    if (i == 0) sizes[k] = extents[k];
    if (ids) ids[6 * i + k] = own[k];
  }
  atomicAdd(sizes + 6, 1);
}

// One block reverses n numbers through its dynamic shared memory.
extern "C" __global__ void reverse(const int* in, int* out, int n) {
  extern __shared__ int tile[];
  for (int i = threadIdx.x; i < n; i += blockDim.x) tile[i] = in[i];
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = tile[n - 1 - i];
}

// The same for 1024 numbers, through static shared memory.
extern "C" __global__ void reverse_1024(const int* in, int* out) {
  __shared__ int tile[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = in[i];
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) out[i] = tile[1023 - i];
}

extern "C" __global__ void store_byte(unsigned char* data, long long index, unsigned char value) {
  data[index] = value;
}

extern "C" __global__ void divide(int* out, int dividend, int divisor) {
  *out = dividend / divisor;
}

extern "C" __global__ void say(int number, float real) {
  printf("the kernel says %d and %.2f\n", number, real);
}

// Takes a strided matrix, and numbers its elements row by row.
extern "C" __global__ void enumerate(int* base, long offset, long rows, long columns,
                                     long row_stride, long column_stride, int first) {
  for (long i = 0; i < rows * columns; ++i) {
    const long place = offset + i / columns * row_stride + i % columns * column_stride;
    *reinterpret_cast<int*>(reinterpret_cast<char*>(base) + place) = first + i;
  }
}

// What follows has no twin.

extern "C" __global__ void __launch_bounds__(128) at_most_128_threads(int* out) { *out = 1; }
