// Lets Python and Julia time cuLaunchKernel from C, in their own process and on their own stream.
#include <chrono>
#include <cstdio>
#include <map>
#include <utility>

#include "raw_cuda.hpp"

// Launches one thread of a kernel `count` times, and returns the seconds spent enqueuing. On
// failure it prints the reason and returns -1.
extern "C" double bench_cuda_launches(void* context, void* stream, const char* ptx_path,
                                      const char* kernel, void** params, int count) try {
  static std::map<std::pair<std::string, std::string>, void*> loaded;
  const bench::Cuda& cuda = bench::cuda();
  const bench::Current current(context);
  void*& function = loaded[{ptx_path, kernel}];
  if (!function) function = cuda.load_kernel(ptx_path, kernel);

  const auto start = std::chrono::steady_clock::now();
  for (int index = 0; index < count; ++index) {
    cuda.launch(function, 1, 1, 1, 1, 1, 1, 0, stream, params, nullptr);
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_cuda_launches: %s\n", error.what());
  return -1;
}
