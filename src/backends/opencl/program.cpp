// A module of OpenCL C: which build each kernel comes from, and what it may take.
#include <algorithm>

#include "backends/opencl/build.hpp"
#include "backends/opencl/division.hpp"
#include "backends/opencl/vectorizer.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

using compile::opencl::MemoryUse;

void limit_shared_memory(backend::KernelLimits& limits, const MemoryUse& use, const Target& target,
                         const std::string& name) {
  const backend::Description& device = target.description;
  if (limits.static_shared_bytes == 0 && target.quirks.may_not_count_local_memory) {
    limits.static_shared_bytes = use.local_bytes;
  }
  const uint64_t all = device.info.max_shared_bytes;
  if (limits.static_shared_bytes > all) {
    fail(KERNA_ERROR_UNSUPPORTED, "{} has {} bytes of __local memory, and the limit on {} is {}.",
         name, limits.static_shared_bytes, device.info.id, all);
  }
  // Dynamic memory starts at an aligned place, and NVIDIA's driver keeps one byte of its own.
  constexpr uint64_t alignment = 128;
  const uint64_t taken = (limits.static_shared_bytes + alignment - 1) / alignment * alignment;
  limits.max_dynamic_shared_bytes = all - std::min(all, taken);
}

void limit_block_to_stack(backend::KernelLimits& limits, const MemoryUse& use,
                          const backend::Description& device, const std::string& name) {
  constexpr uint64_t scalars_bytes = 256;
  if (use.private_bytes <= scalars_bytes) return;
  limits.private_bytes = use.private_bytes;
  const uint64_t stack = default_stack_bytes() / 4 * 3;
  const uint64_t threads = stack / (use.private_bytes + scalars_bytes);
  const auto& [x, y, z] = limits.required_block;
  if (threads < std::max<uint64_t>(x * y * z, 1)) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "{} has {} bytes of private memory for each thread, and on {} a whole block has {}. Pass "
         "an array with a row for each thread, or raise `ulimit -s`.",
         name, use.private_bytes, device.info.id, stack);
  }
  limits.max_block_threads = std::min(limits.max_block_threads, threads);
}

void refuse_if_miscompiled(const MemoryUse& use, const Quirks& quirks, const std::string& name) {
  if (!use.branches_around_barrier || !quirks.always_optimizes ||
      environment("POCL_WORK_GROUP_METHOD") == "cbs") {
    return;
  }
  fail(KERNA_ERROR_UNSUPPORTED,
       "PoCL 5 may give wrong results for {}, whose paths pass different barriers and then branch. "
       "Start the program with POCL_WORK_GROUP_METHOD=cbs, or use another version of PoCL.",
       name);
}

class Program : public backend::Program {
 public:
  Program(const Target& target, Built built, bool may_trap)
      : target_(target), built_(std::move(built)), may_trap_(may_trap) {
    compiled = std::move(built_.compiled);
    compiled.image = std::string();
    const auto may_need_scalar = [&](const compile::Signature& kernel) {
      const MemoryUse use = built_.use.of(kernel.name);
      return !may_be_vectorized(use) || depends_on_launch(use);
    };
    if (built_.build_scalar && built_.has_headers &&
        std::ranges::any_of(compiled.kernels, may_need_scalar)) {
      scalar_program();
    }
  }

  std::unique_ptr<backend::Kernel> kernel(const compile::Signature& signature) override {
    const MemoryUse use = built_.use.of(signature.name);
    refuse_if_miscompiled(use, target_.quirks, signature.name);
    const bool needs_scalar = built_.build_scalar && !may_be_vectorized(use);
    auto kernel = kernel_in(needs_scalar ? scalar_program() : built_.program.get(), signature, use);
    if (built_.build_scalar && !needs_scalar) {
      kernel = guard_launches(std::move(kernel), use, [this, signature, use] {
        return kernel_in(scalar_program(), signature, use);
      });
    }
    kernel->may_trap = may_trap_;
    return kernel;
  }

 private:
  cl_program scalar_program() { return scalar_program_.get(built_.build_scalar).get(); }

  std::unique_ptr<Launcher> kernel_in(cl_program program, const compile::Signature& signature,
                                      const MemoryUse& use) const {
    auto kernel = std::make_unique<Kernel>(target_, program, signature);
    backend::KernelLimits& limits = kernel->limits;
    const backend::Description& device = target_.description;
    limit_shared_memory(limits, use, target_, signature.name);
    if (target_.quirks.keeps_private_memory_on_stack) {
      limit_block_to_stack(limits, use, device, signature.name);
    }
    if (target_.quirks.understates_block_limit)
      limits.max_block_threads = device.info.max_block_threads;
    return kernel;
  }

  const Target& target_;
  Built built_;
  Lazy<_cl_program> scalar_program_;
  const bool may_trap_;
};

}  // namespace

std::unique_ptr<backend::Program> load(const Target& target, const compile::Source& source,
                                       const compile::Options& options) {
  return std::make_unique<Program>(target, build(target, source, options),
                                   target.quirks.traps_on_division && may_divide(source, options));
}

std::unique_ptr<backend::Program> link(const Target& target, const compile::Link& link) {
  const bool divides = std::ranges::any_of(
      link.parts, [](const compile::Part& part) { return may_divide(part.source, part.options); });
  return std::make_unique<Program>(target, build_linked(target, link),
                                   target.quirks.traps_on_division && divides);
}

}  // namespace kerna::opencl
