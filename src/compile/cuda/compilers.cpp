#include "compile/cuda/compilers.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace kerna::compile {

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
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot compile {}: {} does not support this GPU (sm_{}). Install an older CUDA, and set "
         "CUDA_HOME to it.",
         request.program.name, compiler, wanted);
  }
  return Architecture{best, best == wanted && !request.target.wants_ptx};
}

}  // namespace kerna::compile
