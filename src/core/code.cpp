#include "core/code.hpp"

#include "os/slow_notice.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

compile::Compiled compiled_alone(const compile::Source& source, const compile::Options& options) {
  const SlowNotice notice("compiling " + source.name);
  return compile::for_no_device(source, options);
}

}  // namespace

Code::Code(const compile::Source& source, const compile::Options& options)
    : origin_{source, options},
      compiled_(compiled_alone(source, options)),
      kernels_(compiled_.kernels, source.name) {
  for (const compile::Signature& kernel : compiled_.kernels) {
    descriptions_.push_back(compile::describe(kernel));
  }
}

kerna_code_info Code::info() const {
  return {.name = origin_.source.name.c_str(),
          .log = compiled_.log.c_str(),
          .ptx = compiled_.image.c_str(),
          .format = origin_.source.format,
          .function_count = kernels_.size(),
          .from_cache = compiled_.from_cache};
}

kerna_function_info Code::function(uint32_t index) const {
  const compile::Signature& kernel = kernels_.at(index);
  return {.name = kernel.name.c_str(),
          .signature = descriptions_[index].c_str(),
          .param_count = static_cast<uint32_t>(kernel.parameters.size()),
          .symbol = kernel.symbol.c_str(),
          .is_cooperative = kernel.needs.syncs_grid,
          .is_dependent = kernel.needs.early_start != ptx::EarlyStart::never};
}

kerna_param_info Code::parameter(uint32_t function_index, uint32_t index) const {
  const compile::Signature& kernel = kernels_.at(function_index);
  if (index >= kernel.parameters.size()) {
    fail(KERNA_ERROR_INDEX, "parameter {} is out of range for {}.", index,
         descriptions_[function_index]);
  }
  return compile::info_of(kernel.parameters[index]);
}

}  // namespace kerna
