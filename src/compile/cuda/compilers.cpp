#include "compile/cuda/compilers.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace kerna::compile {
namespace {

std::string advice_for(const CudaTarget& target) {
  return cuda_releases_for(target.architecture, target.driver_version).advice();
}

}  // namespace

void check_driver_runs(const CudaRequest& request, int major, const std::string& compiler) {
  if (major <= request.target.driver_version / 1000) return;
  fail(KERNA_ERROR_UNAVAILABLE,
       "cannot compile {}: {} is of CUDA {}. Update the driver, or use an older compiler. {}",
       request.program.name, compiler, major, advice_for(request.target));
}

std::optional<Architecture> choose_architecture(const CudaRequest& request,
                                                const std::vector<int>& known,
                                                const std::string& compiler) {
  for (const std::string& flag : request.program.flags) {
    if (flag.starts_with("-arch") || flag.starts_with("--gpu-architecture")) return std::nullopt;
  }
  const int wanted = request.target.architecture;
  int best = 0;
  for (const int number : known) {
    if (number <= wanted) best = std::max(best, number);
  }
  if (best == 0) {
    fail(KERNA_ERROR_UNSUPPORTED, "cannot compile {}: {} does not support this GPU (sm_{}). {}",
         request.program.name, compiler, wanted, advice_for(request.target));
  }
  return Architecture{best, best == wanted && !request.target.wants_ptx};
}

}  // namespace kerna::compile
