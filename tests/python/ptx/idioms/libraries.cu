// CUB and cuRAND.
#include <curand_kernel.h>

#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "probe.cuh"

PROBE(raking) {
  using Scan = cub::BlockScan<unsigned long long, 96, cub::BLOCK_SCAN_RAKING_MEMOIZE>;
  using Reduce = cub::BlockReduce<double, 96, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;
  __shared__ Scan::TempStorage scan;
  __shared__ Reduce::TempStorage reduce;
  unsigned long long running, total;
  Scan(scan).InclusiveSum(p.wide(0), running, total);
  EXACT(running ^ total);
  const double sum = Reduce(reduce).Sum(p.real(0));
  SAME(t == 0 ? sum : 0);
}

PROBE(sorted_histogram) {
  using Histogram = cub::BlockHistogram<unsigned char, 96, 2, 64, cub::BLOCK_HISTO_SORT>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned counts[64];
  unsigned char samples[2] = {(unsigned char)(p.word(0) % 64), (unsigned char)(p.word(1) % 64)};
  Histogram(storage).Histogram(samples, counts);
  __syncthreads();
  EXACT(counts[t % 64]);
}

PROBE(merge_sort) {
  using Sort = cub::BlockMergeSort<short, 64, 2, int>;
  using Exchange = cub::BlockExchange<int, 64, 2>;
  __shared__ Sort::TempStorage sort;
  __shared__ Exchange::TempStorage exchange;
  if (t >= 64) return;
  short keys[2] = {short(p.word(0)), short(p.word(1))};
  int values[2] = {2 * t, 2 * t + 1};
  Sort(sort).StableSort(keys, values, [](short a, short b) { return a > b; });
  Exchange(exchange).BlockedToStriped(values);
  EXACT(keys[0] * 1000 + values[1]);
}

PROBE(random_numbers) {
  curandState plain;
  curandStatePhilox4_32_10_t counting;
  curand_init(p.wide(0), t, 5, &plain);
  curand_init(p.wide(2), t, 0, &counting);
  EXACT(curand(&plain));
  NEAR(curand_normal(&plain));
  SAME(curand_uniform(&counting));
  NEAR_DOUBLE(curand_normal_double(&counting));
}
