/**
 * @file code.hpp
 * @brief Compiling and reading kernels without a device.
 */
#ifndef KERNA_CPP_CODE_HPP
#define KERNA_CPP_CODE_HPP

#include <kerna/cpp/module.hpp>

namespace kerna {

/** Compiled kernels, on no device. The strings that it gives last as long as it does. */
class Code : public Handle<kerna_code, kerna_code_release> {
 public:
  using Handle::Handle;

  /** Compiles a file of CUDA C to PTX, or reads one of PTX, a cubin or a fatbin. */
  static Code load(const std::string& path, const ModuleOptions& options = {}) {
    return Code(detail::create<kerna_code>(options, kerna_code_load, path.c_str()));
  }

  /** Does the same for text or a binary in memory. */
  static Code compile(std::string_view source, const ModuleOptions& options = {}) {
    return Code(
        detail::create<kerna_code>(options, kerna_code_compile, source.data(), source.size()));
  }

  /** Its name, format, PTX and compiler's log. */
  kerna_code_info info() const {
    return detail::describe<kerna_code_info>(kerna_code_get_info, get());
  }

  /** The name and signature of kernel number `index`. */
  kerna_function_info function_info(uint32_t index) const {
    return detail::describe<kerna_function_info>(kerna_code_get_function_info, get(), index);
  }

  /** Parameter number `index` of kernel number `function_index`. */
  kerna_param_info param(uint32_t function_index, uint32_t index) const {
    return detail::describe<kerna_param_info>(kerna_code_get_param, get(), function_index, index);
  }
};

}  // namespace kerna

#endif
