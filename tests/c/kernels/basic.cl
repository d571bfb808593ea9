// The OpenCL C twin of basic.cu.

__kernel void offset(__global const int* in, __global int* out, int amount, int n) {
  const size_t i = get_global_id(0);
  if (i < n) out[i] = in[i] + amount;
}

// The stored value depends on the loop, which therefore runs, but an odd number never becomes 0.
__kernel void slow_store(__global int* out, int value, uint odd, int rounds) {
  for (int round = 0; round < rounds; ++round) odd = odd * odd + 2;
  out[get_global_id(0)] = odd ? value : 0;
}

// sizes: the grid, the block, and the number of threads that ran. ids: each thread's six indices.
__kernel void locate(__global int* sizes, __global int* ids) {
  const size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) +
                   get_global_id(0);
  for (int axis = 0; axis < 3; ++axis) {
    if (i == 0) sizes[axis] = get_num_groups(axis), sizes[3 + axis] = get_local_size(axis);
    if (ids) ids[6 * i + axis] = get_group_id(axis), ids[6 * i + 3 + axis] = get_local_id(axis);
  }
  atomic_inc(sizes + 6);
}

// One block reverses n numbers through its dynamic shared memory.
__kernel void reverse(__global const int* in, __global int* out, int n, __local int* tile) {
  for (int i = get_local_id(0); i < n; i += get_local_size(0)) tile[i] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < n; i += get_local_size(0)) out[i] = tile[n - 1 - i];
}

// The same for 1024 numbers, through static shared memory.
__kernel void reverse_1024(__global const int* in, __global int* out) {
  __local int tile[1024];
  for (int i = get_local_id(0); i < 1024; i += get_local_size(0)) tile[i] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < 1024; i += get_local_size(0)) out[i] = tile[1023 - i];
}

__kernel void store_byte(__global uchar* data, long index, uchar value) { data[index] = value; }

__kernel void divide(__global int* out, int dividend, int divisor) { *out = dividend / divisor; }

__kernel void say(int number, float real) { printf("the kernel says %d and %.2f\n", number, real); }

// Takes a strided matrix, and numbers its elements row by row.
__kernel void enumerate(__global int* base, long offset, long rows, long columns, long row_stride,
                        long column_stride, int first) {
  for (long i = 0; i < rows * columns; ++i) {
    const long place = offset + i / columns * row_stride + i % columns * column_stride;
    *(__global int*)((__global char*)base + place) = first + i;
  }
}

// What follows has no twin.

__kernel __attribute__((reqd_work_group_size(8, 2, 1))) void eight_by_two(__global int* threads) {
  atomic_inc(threads);
}

__kernel void swap_halves(__local int* low, __global int* data, __local int* high) {
  const size_t i = get_local_id(0), n = get_local_size(0);
  low[i] = data[i];
  high[i] = data[n + i];
  barrier(CLK_LOCAL_MEM_FENCE);
  data[i] = high[n - 1 - i];
  data[n + i] = low[n - 1 - i];
}

__kernel void look_up(__constant int* table, __global int* out) {
  out[get_global_id(0)] = 2 * table[get_global_id(0)];
}
