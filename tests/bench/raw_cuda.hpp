// The CUDA driver, called directly.
#pragma once

#include <cstdint>

#include "raw_library.hpp"

namespace bench {

struct Cuda {
  using Address = uint64_t;
  static constexpr int kPoolReleaseThreshold = 4;  // CU_MEMPOOL_ATTR_RELEASE_THRESHOLD

  void* library = open_library({"libcuda.so.1"});
  Checked<void*> push_context{library, "cuCtxPushCurrent_v2"};
  Checked<void**> pop_context{library, "cuCtxPopCurrent_v2"};
  Checked<void*> synchronize{library, "cuStreamSynchronize"};
  Checked<void**, const char*> load_module{library, "cuModuleLoad"};
  Checked<void**, const void*> load_image{library, "cuModuleLoadData"};
  Checked<void**, void*, const char*> get_function{library, "cuModuleGetFunction"};
  Checked<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
          void**, void**>
      launch{library, "cuLaunchKernel"};
  Checked<void**, int> default_pool{library, "cuDeviceGetDefaultMemPool"};
  Checked<void*, int, void*> set_pool_attribute{library, "cuMemPoolSetAttribute"};
  Checked<Address*, size_t, void*> allocate_async{library, "cuMemAllocAsync"};
  Checked<Address, void*> free_async{library, "cuMemFreeAsync"};
  Checked<Address, const void*, size_t> upload{library, "cuMemcpyHtoD_v2"};
  Checked<void*, Address, size_t> download{library, "cuMemcpyDtoH_v2"};

  // The context must be current. The module stays loaded.
  void* load_kernel(const char* path, const char* name) const {
    void *module = nullptr, *function = nullptr;
    load_module(&module, path);
    get_function(&function, module, name);
    return function;
  }
};

inline const Cuda& cuda() {
  static const Cuda driver;
  return driver;
}

// Makes a context current for a scope.
class Current {
 public:
  explicit Current(void* context) { cuda().push_context(context); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    void* context = nullptr;
    cuda().pop_context(&context);
  }
};

}  // namespace bench
