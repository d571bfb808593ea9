// Two kernels of basic.cl alone, for tests that load a module many times.

__kernel void offset(__global const int* in, __global int* out, int amount, int n) {
  const size_t i = get_global_id(0);
  if (i < n) out[i] = in[i] + amount;
}

// Takes a strided matrix, and numbers its elements row by row.
__kernel void enumerate(__global int* base, long offset, long rows, long columns, long row_stride,
                        long column_stride, int first) {
  for (long i = 0; i < rows * columns; ++i) {
    const long place = offset + i / columns * row_stride + i % columns * column_stride;
    *(__global int*)((__global char*)base + place) = first + i;
  }
}
