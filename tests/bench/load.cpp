// Loading a source file in a new process, with an empty disk cache and with a warm one.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "harness.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr const char* kChildFlag = "--load-once";

// What a child process does. It times the load alone, since starting the driver takes far longer.
void load_once(const fs::path& cache, const fs::path& report) {
  setenv("KERNA_CACHE_DIR", cache.c_str(), 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  // Kerna leaves PoCL's code in PoCL's own cache, so the two are emptied together.
  setenv("POCL_CACHE_DIR", (cache / "pocl").c_str(), 1);
  const kerna::Context context(kerna::device());
  const char* path = is_cuda(context) ? "ptx/vadd.cu" : "ptx/vadd.cl";
  const auto a = kerna::to_device(context, std::vector{1.5F, 2.0F});
  const auto sum = kerna::zeros<float>(context, 2);
  context.synchronize();

  kerna::Module module;
  kerna::Function vadd;
  const double seconds = seconds_for([&] {
    module = kerna::Module::load(context, path);
    vadd = module["vadd_n"];
  });
  vadd(kerna::grid(1, 2), a, a, sum, 2);
  require(sum.to_host() == std::vector{3.0F, 4.0F}, "the loaded kernel");
  std::ofstream(report) << seconds << ' ' << module.info().from_cache;
}

class Children {
 public:
  Children() {
    std::string name = fs::temp_directory_path() / "kerna-bench-XXXXXX";
    if (!mkdtemp(name.data())) throw std::runtime_error("cannot make the folder " + name);
    folder_ = name;
  }
  Children(const Children&) = delete;
  Children& operator=(const Children&) = delete;
  ~Children() { fs::remove_all(folder_); }

  double load(bool is_cached) const {
    const fs::path cache = folder_ / "cache", report = folder_ / "report";
    if (!is_cached) fs::remove_all(cache);
    const pid_t child = fork();
    if (child == 0) {
      execl("/proc/self/exe", "bench_load", kChildFlag, cache.c_str(), report.c_str(), nullptr);
      _exit(127);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
      throw std::runtime_error("a child process failed, with status " + std::to_string(status));
    }
    double seconds = 0;
    bool was_cached = false;
    std::ifstream(report) >> seconds >> was_cached;
    if (was_cached != is_cached) {
      throw std::runtime_error(is_cached ? "the cache was missed" : "an empty cache was hit");
    }
    return seconds;
  }

 private:
  fs::path folder_;
};

void load_again(const Suite& suite) {
  // While one process holds the device, the driver starts sooner in the others.
  const kerna::Context context(kerna::device());
  const Children children;
  Comparison comparison = {.contenders = {{"first compile", [&] { return children.load(false); }},
                                          {"kerna", [&] { return children.load(true); }}}};
  if (is_cuda(context)) comparison.targets = {{"first compile", 0.15}};
  if (context.device().info().is_cpu) comparison.note = "with the OpenCL driver's own cache";
  suite.compare(comparison);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc == 4 && std::string_view(argv[1]) == bench::kChildFlag) {
    bench::load_once(argv[2], argv[3]);
    return 0;
  }
  bench::Suite suite(argc, argv);
  suite.run("load again in a new process", [&] { bench::load_again(suite); });
  return suite.exit_status();
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_load: %s\n", error.what());
  return 1;
}
