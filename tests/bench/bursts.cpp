// Gathered launches: loops of small dependent kernels, timed to completion beside cuLaunchKernel.
#include <array>
#include <random>

#include "harness.hpp"
#include "raw_cuda.hpp"

namespace bench {
namespace {

constexpr std::array kNames{"add", "times", "flip"};

struct Step {
  // What bursts.cu makes of x.
  uint32_t apply(uint32_t x) const {
    if (kernel == 0) return x + value + grid;
    return kernel == 1 ? x * (2 * value + 1) : x ^ (value + block - 1);
  }
  unsigned shared_bytes() const { return kernel == 2 ? 4 * block : 0; }

  unsigned kernel, value, grid, block;
};

struct Loop {
  std::string name;
  double target;
  int length;
  int repeats = 1;  // each with a wait
  unsigned kernel_count = 1;
  bool is_random = false;
  int nanoseconds = 0;
};

std::vector<Step> steps_of(const Loop& loop) {
  std::mt19937 generator(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run does the same work
  const auto below = [&](unsigned limit) { return static_cast<unsigned>(generator() % limit); };
  std::vector<Step> steps;
  for (int i = 0; i < loop.length; ++i) {
    const unsigned value = below(1U << 30);
    steps.push_back(loop.is_random ? Step{below(3), value, 1 + below(64), 32U << below(3)}
                                   : Step{i % loop.kernel_count, value, 8, 64});
  }
  return steps;
}

void measure(const Suite& suite, const Loop& loop) {
  // The driver gets a stream and memory of its own: taking Kerna's handles would end the gathering.
  const kerna::Context context(kerna::device()), other(kerna::device());
  if (!is_cuda(context)) throw Skipped{"takes a CUDA device"};
  kerna_code loaded = nullptr;
  kerna::check(kerna_code_load("tests/bench/bursts.cu", nullptr, &loaded));
  const kerna::Handle<kerna_code, kerna_code_release> code(loaded);
  kerna_code_info code_info{.struct_size = sizeof code_info};
  kerna::check(kerna_code_get_info(loaded, &code_info));
  const kerna::Module module = kerna::Module::load(context, "tests/bench/bursts.cu");
  const kerna::Stream stream = kerna::default_stream(context);
  const auto ours = kerna::to_device(context, std::vector<uint32_t>(1));
  const auto theirs = kerna::to_device(other, std::vector<uint32_t>(1));
  Cuda::Address address = theirs.native().address;
  void* const raw_stream = kerna::default_stream(other).native();

  const Cuda& driver = cuda();
  const Current current(other.native());
  void* raw_module = nullptr;
  driver.load_image(&raw_module, code_info.ptx);
  std::vector<kerna::Function> functions;
  std::array<void*, kNames.size()> raw_functions{};
  for (size_t i = 0; i < kNames.size(); ++i) {
    functions.push_back(module[kNames[i]]);
    driver.get_function(&raw_functions[i], raw_module, kNames[i]);
  }

  const std::vector<Step> steps = steps_of(loop);
  const auto timed = [&](const char* name, const kerna::Array<uint32_t>& x, auto burst) {
    return Contender{name, [&loop, &steps, &x, name, burst] {
                       uint32_t expected = x.to_host()[0];
                       const double seconds = seconds_for(burst, loop.repeats);
                       for (int repeat = 0; repeat < loop.repeats; ++repeat) {
                         for (const Step& step : steps) expected = step.apply(expected);
                       }
                       require(x.to_host()[0] == expected, name);
                       return seconds / loop.length;
                     }};
  };
  const auto checked = [&] {
    for (const Step& step : steps) {
      const kerna_launch_config config = {.struct_size = sizeof config,
                                          .grid = {step.grid},
                                          .block = {step.block},
                                          .shared_bytes = step.shared_bytes()};
      const kerna_arg args[] = {kerna_arg_array(ours.get()), kerna_arg_int(step.value),
                                kerna_arg_int(loop.nanoseconds)};
      kerna::check(kerna_launch(functions[step.kernel].get(), &config, args, 3));
    }
    stream.synchronize();
  };
  const auto raw = [&] {
    for (Step step : steps) {
      int nanoseconds = loop.nanoseconds;
      void* params[] = {&address, &step.value, &nanoseconds};
      driver.launch(raw_functions[step.kernel], step.grid, 1, 1, step.block, 1, 1,
                    step.shared_bytes(), raw_stream, params, nullptr);
    }
    driver.synchronize(raw_stream);
  };
  suite.compare(
      {.contenders = {timed("kerna", ours, checked), timed("cuLaunchKernel", theirs, raw)},
       .targets = {{"cuLaunchKernel", loop.target}},
       .budget_seconds = 0.4});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using bench::Loop;
  std::vector<Loop> loops{
      {"10,000 launches of one kernel", 0.33, 10'000},
      {"three kernels in turn", 0.45, 10'000, 1, 3},
      {.name = "kernels and grids at random", .target = 0.6, .length = 10'000, .is_random = true},
      {.name = "kernels of 20 us", .target = 1.05, .length = 1000, .nanoseconds = 20'000},
      {"one launch and a wait", 1.05, 1, 200}};
  for (const int length : {2, 4, 8, 10, 13, 14, 20, 30}) {
    loops.push_back({std::to_string(length) + " launches and a wait", 1.05, length, 100});
  }
  bench::Suite suite(argc, argv);
  for (const Loop& loop : loops) {
    suite.run("burst from C: " + loop.name, [&] { bench::measure(suite, loop); });
  }
  return suite.exit_status();
}
