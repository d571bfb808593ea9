// Solves Poisson's equation on a square by conjugate gradients, all in one launch. Where a solver
// would usually end one kernel and start another, this one synchronises its grid.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

constexpr unsigned block_threads = 256;

// Every thread of the block gets the sum.
__device__ double block_sum(double own) {
  __shared__ double sums[block_threads];
  __syncthreads();  // The last call's result has been read.
  sums[threadIdx.x] = own;
  for (unsigned active = block_threads / 2; active > 0; active /= 2) {
    __syncthreads();
    if (threadIdx.x < active) sums[threadIdx.x] += sums[threadIdx.x + active];
  }
  __syncthreads();
  return sums[0];
}

// Every block adds the same numbers in the same order, so all agree on when to stop.
__device__ double grid_sum(double own, double* of_blocks) {
  const double of_block = block_sum(own);
  if (threadIdx.x == 0) of_blocks[blockIdx.x] = of_block;
  cg::this_grid().sync();
  double share = 0;
  for (unsigned i = threadIdx.x; i < gridDim.x; i += block_threads) share += of_blocks[i];
  return block_sum(share);
}

// The five-point stencil, with zeros around the square.
__device__ double stencil(const double* p, int i, int side) {
  const int row = i / side, column = i % side;
  return 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column < side - 1 ? p[i + 1] : 0) -
         (row > 0 ? p[i - side] : 0) - (row < side - 1 ? p[i + side] : 0);
}

// `work` has room for three squares, and `sums` for two numbers from each block.
extern "C" __global__ void __launch_bounds__(block_threads)
    solve(const double* b, double* x, int side, double tolerance, double* work, double* sums,
          int* steps) {
  const int n = side * side;
  const int first = blockIdx.x * block_threads + threadIdx.x, threads = gridDim.x * block_threads;
  double *r = work, *p = work + n, *q = work + 2 * n;

  double own = 0;
  for (int i = first; i < n; i += threads) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    own += b[i] * b[i];
  }
  double rr = grid_sum(own, sums);
  const double goal = tolerance * tolerance * rr;

  int step = 0;
  for (; rr > goal && step < n; ++step) {
    own = 0;
    for (int i = first; i < n; i += threads) {
      q[i] = stencil(p, i, side);
      own += p[i] * q[i];
    }
    // The two sums take turns at two lists, since a slow block may still be reading the last.
    const double alpha = rr / grid_sum(own, sums + gridDim.x);

    own = 0;
    for (int i = first; i < n; i += threads) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
      own += r[i] * r[i];
    }
    const double last = rr;
    rr = grid_sum(own, sums);

    for (int i = first; i < n; i += threads) p[i] = r[i] + rr / last * p[i];
    cg::this_grid().sync();
  }
  if (first == 0) *steps = step;
}
