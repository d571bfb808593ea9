// A large matrix product, against cuBLAS called directly in its default math mode: no TF32.
#include <cmath>
#include <limits>

#include "harness.hpp"
#include "raw_cuda.hpp"

namespace bench {
namespace {

constexpr int kSide = 4096, kBatch = 5;

struct Cublas {
  // Kerna has opened the library by now, so its bare name finds that same copy.
  void* library = open_library({"libcublas.so.13", "libcublas.so.12"});
  Checked<void**> create{library, "cublasCreate_v2"};
  Checked<void*> destroy{library, "cublasDestroy_v2"};
  Checked<void*, void*> set_stream{library, "cublasSetStream_v2"};
  Checked<void*, int, int, int, int, int, const float*, Cuda::Address, int, Cuda::Address, int,
          const float*, Cuda::Address, int>
      sgemm{library, "cublasSgemm_v2"};
};

// Checks one element of each row and column. The bound is too tight for TF32, which errs by 3e-4.
void verify(const std::vector<float>& a, const std::vector<float>& b, const std::vector<float>& c,
            const std::string& contender) {
  double error = 0, norm = 0;
  for (size_t row = 0; row < kSide; ++row) {
    const size_t column = row * 1237 % kSide;
    double exact = 0;
    for (size_t k = 0; k < kSide; ++k) exact += double{a[row * kSide + k]} * b[k * kSide + column];
    error += std::pow(c[row * kSide + column] - exact, 2);
    norm += exact * exact;
  }
  require(std::sqrt(error / norm) < 2e-5, contender);
}

void matmul(const Suite& suite) {
  const kerna::Context context(kerna::device());
  if (!is_cuda(context)) throw Skipped{"the peer is cuBLAS, which needs a CUDA device"};
  const kerna::Stream stream = kerna::default_stream(context);
  const auto host_a = random_floats(kSide * kSide), host_b = random_floats(kSide * kSide);
  const auto a = kerna::to_device(context, host_a, {kSide, kSide});
  const auto b = kerna::to_device(context, host_b, {kSide, kSide});
  const auto c = kerna::empty<float>(context, {kSide, kSide});
  const auto raw_c = kerna::empty<float>(context, {kSide, kSide});
  c.fill(std::numeric_limits<float>::quiet_NaN());
  raw_c.copy_from(c);

  const auto through_kerna = [&] {
    const double enqueuing = seconds_for([&] { kerna::blas::matmul(a, b, c); }, kBatch);
    return enqueuing + seconds_for([&] { stream.synchronize(); }) / kBatch;
  };
  through_kerna();

  const Current current(context.native());
  const Cublas cublas;
  void *handle = nullptr, *native_stream = stream.native();
  cublas.create(&handle);
  cublas.set_stream(handle, native_stream);
  const Cuda::Address left = a.native().address, right = b.native().address,
                      result = raw_c.native().address;
  const auto direct = [&] {
    const float one = 1, zero = 0;
    // cuBLAS is column-major, so it computes the transpose: b' a'.
    const double enqueuing = seconds_for(
        [&] {
          cublas.sgemm(handle, 0, 0, kSide, kSide, kSide, &one, right, kSide, left, kSide, &zero,
                       result, kSide);
        },
        kBatch);
    return enqueuing + seconds_for([&] { cuda().synchronize(native_stream); }) / kBatch;
  };
  suite.compare({.contenders = {{"kerna", through_kerna}, {"cublasSgemm", direct}},
                 .targets = {{"cublasSgemm", 1 / 0.98}}});
  cublas.destroy(handle);
  verify(host_a, host_b, c.to_host(), "kerna");
  verify(host_a, host_b, raw_c.to_host(), "cublasSgemm");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::Suite suite(argc, argv);
  suite.run("matmul 4096x4096 float32", [&] { bench::matmul(suite); });
  return suite.exit_status();
}
