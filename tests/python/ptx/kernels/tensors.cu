#include <mma.h>
using namespace nvcuda::wmma;

// Each warp makes a tile of d = relu(a b), and its lanes read that back with no barrier.
__global__ void product(const half* a, const half* b, float* d, int n, int k) {
  __shared__ float tiles[2][16][16];
  const int row = 16 * blockIdx.y, column = 16 * (2 * blockIdx.x + threadIdx.y);
  if (column >= n) return;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0.0f);
  for (int i = 0; i < k; i += 16) {
    load_matrix_sync(left, a + row * k + i, k);
    load_matrix_sync(right, b + i * n + column, n);  // right
    mma_sync(sum, left, right, sum);
  }
  for (float& x : sum.x) x = fmaxf(x, 0);
  auto& tile = tiles[threadIdx.y];
  store_matrix_sync(&tile[0][0], sum, 16, mem_col_major);
  for (int i = threadIdx.x; i < 256; i += 32)
    d[(row + i / 16) * n + column + i % 16] = tile[i % 16][i / 16];
}
