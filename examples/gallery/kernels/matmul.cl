// c = a @ b for n x n row-major matrices, in blocks of TILE x TILE threads: the textbook kernel,
// to set beside BLAS.
#define TILE 16

__kernel void tiled_matmul(__global const float* a, __global const float* b, __global float* c,
                           int n) {
  __local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = get_local_id(0), y = get_local_id(1);
  const long column = get_global_id(0), row = get_global_id(1);

  float sum = 0;
  for (long start = 0; start < n; start += TILE) {
    a_tile[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    b_tile[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (row < n && column < n) c[row * n + column] = sum;
}
