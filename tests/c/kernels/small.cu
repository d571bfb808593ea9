// Two kernels of basic.cu alone, for tests that load a module many times.

extern "C" __global__ void offset(const int* in, int* out, int amount, int n) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + amount;
}

// Takes a strided matrix, and numbers its elements row by row.
extern "C" __global__ void enumerate(int* base, long offset, long rows, long columns,
                                     long row_stride, long column_stride, int first) {
  for (long i = 0; i < rows * columns; ++i) {
    const long place = offset + i / columns * row_stride + i % columns * column_stride;
    *reinterpret_cast<int*>(reinterpret_cast<char*>(base) + place) = first + i;
  }
}
