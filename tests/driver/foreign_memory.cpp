// The less usual kinds of memory that a real driver can give to be wrapped.
#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "backends/opencl/driver.hpp"
#include "harness.h"

namespace {

constexpr int64_t element_count = 4096;

template <class... Arguments>
void call_cuda(const char* name, Arguments... arguments) {
  void* const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  const int code = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  ASSERT(code == 0, "%s gave %d", name, code);
}

#define LOADERS(name) \
  reinterpret_cast<decltype(&name)>(dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

void* native_context() {
  void* context = nullptr;
  ASSERT_OK(kerna_context_get_native(tested.context, &context));
  return context;
}

// Through a view with gaps, so that a kernel does the writing.
void expect_kernels_reach(int32_t* host) {
  std::fill_n(host, element_count, 0);
  const int64_t count = element_count / 4, stride = 8;
  int32_t* const first = host + element_count / 2;
  const kerna_foreign_memory foreign{.struct_size = sizeof foreign,
                                     .address = reinterpret_cast<uint64_t>(first),
                                     .strides = &stride};
  kerna_array array = nullptr;
  kerna_native_memory native{.struct_size = sizeof native};
  ASSERT_OK(kerna_array_wrap(tested.context, KERNA_INT32, 1, &count, &foreign, &array));
  ASSERT_OK(kerna_array_fill(own_array(array), kerna_arg_int(7), nullptr));
  ASSERT_OK(kerna_array_synchronize(array));
  ASSERT_OK(kerna_array_get_native(array, &native));
  EXPECT(native.host == first, "the host's address has changed");
  std::vector<int32_t> expected(element_count);
  for (int64_t i = 0; i < count; ++i) expected[element_count / 2 + 2 * i] = 7;
  EXPECT_BYTES(host, expected.data(), 4 * element_count);
}

}  // namespace

TEST(kernels_reach_host_memory_that_is_registered_or_write_combined) {
  if (!tested.is_cuda) skip_because("only CUDA has such memory");
  constexpr unsigned mapped = 2, write_combined = 4;
  constexpr size_t bytes = 4 * element_count;
  alignas(4096) static int32_t registered[element_count];
  void* combined = nullptr;
  void* context = native_context();
  call_cuda("cuCtxPushCurrent_v2", context);
  call_cuda("cuMemHostRegister_v2", registered, bytes, mapped);
  call_cuda("cuMemHostAlloc", &combined, bytes, mapped | write_combined);
  expect_kernels_reach(registered);
  expect_kernels_reach(static_cast<int32_t*>(combined));
  call_cuda("cuMemHostUnregister", registered);
  call_cuda("cuMemFreeHost", combined);
  call_cuda("cuCtxPopCurrent_v2", &context);
}

TEST(an_image_is_not_wrapped_as_a_buffer) {
  if (tested.is_cuda) skip_because("only OpenCL names both alike");
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  const cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, 8, 8};
  const cl_mem image = LOADERS(clCreateImage)(static_cast<cl_context>(native_context()),
                                              CL_MEM_READ_WRITE, &format, &shape, nullptr, nullptr);
  ASSERT(image, "cannot make an image");
  const kerna_foreign_memory foreign{.struct_size = sizeof foreign, .buffer = image};
  kerna_array array = nullptr;
  EXPECT_FAILS(kerna_array_wrap(tested.context, KERNA_FLOAT32, 0, nullptr, &foreign, &array),
               KERNA_ERROR_VALUE, "image", "not a buffer");
  LOADERS(clReleaseMemObject)(image);
}
