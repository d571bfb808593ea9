#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>

#include <cub/device/device_histogram.cuh>

#include "show.cuh"

struct Square {
  __host__ __device__ long long operator()(int x) const { return 1LL * x * x; }
};

struct IsOdd {
  __host__ __device__ bool operator()(int x) const { return x % 2 != 0; }
};

thrust::device_vector<int> outlives_main(3, 1);

unsigned digest(const thrust::device_vector<int>& values) {
  return digest(to_host(values.data().get(), values.size()));
}

int main() {
  thrust::device_vector<int> values = random_values<int>(50000, 1000), result(values.size());
  SHOW(thrust::transform_reduce(values.begin(), values.end(), Square(), 0LL, cuda::std::plus<>()));
  thrust::inclusive_scan(values.begin(), values.end(), result.begin());
  SHOW(digest(result));
  SHOW(thrust::copy_if(values.rbegin(), values.rend(), result.begin(), IsOdd()) - result.begin());
  SHOW(digest(result));
  thrust::sort(values.begin(), values.end());
  SHOW(digest(values));

  thrust::device_vector<int> counts(10, -1);
  size_t bytes = 0;
  const auto count = [&](void* scratch) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, values.data().get(),
                                               counts.data().get(), 11, 0, 1000, 50000);
  };
  SHOW(count(nullptr));
  SHOW(count(to_device(std::vector<char>(bytes))));
  SHOW(digest(counts));
}
