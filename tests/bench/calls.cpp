// The cost of the calls that programs make most often: a launch and an allocation.
#include <limits>
#include <optional>

#include "harness.hpp"
#include "raw_cuda.hpp"
#include "raw_opencl.hpp"

namespace bench {
namespace {

// Short enough that the driver's queue never fills, so only the enqueuing is timed.
constexpr int kBatch = 200;
constexpr int kThreads = 256;
constexpr float kPoison = std::numeric_limits<float>::quiet_NaN();

struct VectorAdd {
  kerna::Context context{kerna::device()};
  kerna::Stream stream = kerna::default_stream(context);
  kerna::Function kernel =
      kerna::Module::load(context, is_cuda(context) ? "ptx/vadd.ptx" : "ptx/vadd.cl")["vadd_n"];
  std::vector<float> host_a = random_floats(kThreads), host_b = random_floats(kThreads);
  kerna::Array<float> a = kerna::to_device(context, host_a), b = kerna::to_device(context, host_b);
  kerna::Array<float> c = poisoned();

  kerna::Array<float> poisoned() const {
    return kerna::to_device(context, std::vector(kThreads, kPoison));
  }

  void verify(const std::vector<float>& sum, const std::string& contender) const {
    for (int i = 0; i < kThreads; ++i) require(sum[i] == host_a[i] + host_b[i], contender);
  }

  double sample() const {
    const double seconds = seconds_for(
        [&] {
          const kerna_launch_config config = {
              .struct_size = sizeof config, .grid = {1}, .block = {kThreads}};
          const kerna_arg args[] = {kerna_arg_array(a.get()), kerna_arg_array(b.get()),
                                    kerna_arg_array(c.get()), kerna_arg_int(kThreads)};
          kerna::check(kerna_launch(kernel.get(), &config, args, 4));
        },
        kBatch);
    stream.synchronize();
    return seconds;
  }
};

// The driver always has its context current. A program that uses only Kerna makes none current.
void launch_on_cuda(const Suite& suite, const VectorAdd& add, bool is_context_current) {
  const Cuda& driver = cuda();
  // A stream of the same kind: Kerna checks for captures on one whose handle has been taken.
  const kerna::Context other(add.context.device());
  void *context = other.native(), *stream = kerna::default_stream(other).native();
  void* function = [&] {
    const Current current(context);
    return driver.load_kernel("ptx/vadd.ptx", "vadd_n");
  }();
  const kerna::Array<float> sum = add.poisoned();
  Cuda::Address a = add.a.native().address, b = add.b.native().address, c = sum.native().address;
  add.stream.synchronize();

  const auto checked = [&] {
    std::optional<Current> current;
    if (is_context_current) current.emplace(context);
    return add.sample();
  };
  const auto raw = [&] {
    const Current current(context);
    const double seconds = seconds_for(
        [&] {
          int count = kThreads;
          void* params[] = {&a, &b, &c, &count};
          driver.launch(function, 1, 1, 1, kThreads, 1, 1, 0, stream, params, nullptr);
        },
        kBatch);
    driver.synchronize(stream);
    return seconds;
  };
  suite.compare({.contenders = {{"kerna", checked}, {"cuLaunchKernel", raw}},
                 .targets = {{"cuLaunchKernel", 1.05}}});
  add.verify(add.c.to_host(), "kerna");
  add.verify(sum.to_host(), "cuLaunchKernel");
}

void launch_on_opencl(const Suite& suite, const VectorAdd& add) {
  const OpenCl cl(add.context);
  const auto kernel = cl.load_kernel("ptx/vadd.cl", "vadd_n");
  constexpr size_t bytes = kThreads * sizeof(float), threads = kThreads;
  const auto a = cl.allocate(bytes), b = cl.allocate(bytes), c = cl.allocate(bytes);
  std::vector<float> sum(kThreads, kPoison);
  cl.upload(a.get(), add.host_a.data(), bytes);
  cl.upload(b.get(), add.host_b.data(), bytes);
  cl.upload(c.get(), sum.data(), bytes);

  const auto raw = [&] {
    const double seconds = seconds_for(
        [&] {
          const cl_mem buffers[] = {a.get(), b.get(), c.get()};
          for (cl_uint index = 0; index < 3; ++index) {
            // NOLINTNEXTLINE(bugprone-sizeof-expression): handles are pointers
            OpenCl::check(cl.clSetKernelArg(kernel.get(), index, sizeof(cl_mem), &buffers[index]));
          }
          OpenCl::check(cl.clSetKernelArg(kernel.get(), 3, sizeof(int), &kThreads));
          OpenCl::check(cl.clEnqueueNDRangeKernel(cl.queue(), kernel.get(), 1, nullptr, &threads,
                                                  &threads, 0, nullptr, nullptr));
        },
        kBatch);
    cl.finish();
    return seconds;
  };
  const std::string peer = "clSetKernelArg + enqueue";
  suite.compare({.contenders = {{"kerna", [&] { return add.sample(); }}, {peer, raw}},
                 .targets = {{peer, 1.15}}});
  add.verify(add.c.to_host(), "kerna");
  cl.download(sum.data(), c.get(), bytes);
  add.verify(sum, peer);
}

void run_operation(const Suite& suite) {
  const VectorAdd add;
  const kerna::Array<float> mapped = add.poisoned(), assigned = add.poisoned();
  const kerna::Operation plus(add.context,
                              {kerna::operand<float>("a"), kerna::operand<float>("b"),
                               kerna::operand<float>("c", KERNA_ROLE_OUT)},
                              "c = a + b;");
  const auto timed = [&](auto work) {
    return [&add, work] {
      const double seconds = seconds_for(work, kBatch);
      add.stream.synchronize();
      return seconds;
    };
  };
  suite.compare(
      {.contenders = {{"kerna", timed([&] { plus({}, add.a, add.b, mapped); })},
                      {"a C++ expression", timed([&] { assign(assigned, add.a + add.b); })},
                      {"kerna_launch", [&] { return add.sample(); }}}});
  add.verify(mapped.to_host(), "kerna");
  add.verify(assigned.to_host(), "a C++ expression");
}

void allocate_and_free(const Suite& suite) {
  constexpr int64_t bytes = 4 * kMiB;
  const kerna::Context context(kerna::device());
  const auto pooled = [&] {
    return seconds_for(
        [&] {
          const int64_t shape[] = {bytes / sizeof(float)};
          kerna_array array = nullptr;
          kerna::check(kerna_array_empty(context.get(), KERNA_FLOAT32, 1, shape, nullptr, &array));
          kerna::check(kerna_array_release(array));
        },
        kBatch);
  };
  if (!is_cuda(context)) {
    const OpenCl cl(context);
    const auto raw = [&] { return seconds_for([&] { cl.allocate(bytes); }, kBatch); };
    suite.compare({.contenders = {{"kerna", pooled}, {"clCreateBuffer", raw}}});
    return;
  }

  const Cuda& driver = cuda();
  const Current current(context.native());
  void *stream = kerna::default_stream(context).native(), *pool = nullptr;
  uint64_t keep_everything = UINT64_MAX;
  driver.default_pool(&pool, static_cast<int>(context.device().info().ordinal));
  driver.set_pool_attribute(pool, Cuda::kPoolReleaseThreshold, &keep_everything);
  const auto raw = [&] {
    const double seconds = seconds_for(
        [&] {
          Cuda::Address address = 0;
          driver.allocate_async(&address, bytes, stream);
          driver.free_async(address, stream);
        },
        kBatch);
    driver.synchronize(stream);
    return seconds;
  };
  suite.compare({.contenders = {{"kerna", pooled}, {"cuMemAllocAsync", raw}},
                 .targets = {{"cuMemAllocAsync", 1.2}}});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  setenv("KERNA_BATCH", "0", 1);  // bursts.cpp has gathered launches.
  using namespace bench;
  Suite suite(argc, argv);
  suite.run("launch from C", [&] {
    const VectorAdd add;
    is_cuda(add.context) ? launch_on_cuda(suite, add, false) : launch_on_opencl(suite, add);
  });
  suite.run("launch from C, beside other CUDA code", [&] {
    const VectorAdd add;
    if (!is_cuda(add.context)) throw Skipped{"only CUDA has a current context"};
    launch_on_cuda(suite, add, true);
  });
  suite.run("run an operation from C", [&] { run_operation(suite); });
  suite.run("allocate and free 4 MiB", [&] { allocate_and_free(suite); });
  return suite.exit_status();
}
