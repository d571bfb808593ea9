// A device whose memory is all in Kerna's pool. Kerna prefers OpenCL functions that the process
// already has, so those here stand in front of the loader's.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#include "harness.h"

#define LOADERS(name) ((__typeof__(&name))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static bool is_filled;

static bool runs_out(cl_int* code) {
  kerna_memory_info memory = {.struct_size = sizeof memory};
  if (is_filled) EXPECT_OK(kerna_device_get_memory(tested.device, &memory));
  *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return memory.pooled_bytes != 0;
}

KERNA_API cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                               const char** strings, const size_t* lengths,
                                               cl_int* code) {
  if (runs_out(code)) return NULL;
  return LOADERS(clCreateProgramWithSource)(context, count, strings, lengths, code);
}

KERNA_API cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* code) {
  return runs_out(code) ? NULL : LOADERS(clCreateKernel)(program, name, code);
}

KERNA_API cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                                cl_command_queue_properties properties,
                                                cl_int* code) {
  return runs_out(code) ? NULL : LOADERS(clCreateCommandQueue)(context, device, properties, code);
}

static void fill_the_pool(void) {
  const int64_t count = 4096;
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_empty(tested.context, KERNA_INT32, 1, &count, NULL, &array));
  ASSERT_OK(kerna_array_release(array));
  is_filled = true;
}

CHILD(make_things_on_a_full_device) {
  open_tested_device();
  const char* source = "__kernel void f(__global int* out) { *out = 1; }";
  kerna_module module = NULL;
  kerna_function function = NULL;
  kerna_stream stream = NULL;
  fill_the_pool();
  ASSERT_OK(kerna_module_compile(tested.context, source, strlen(source), NULL, &module));
  fill_the_pool();
  ASSERT_OK(kerna_module_get_function(own_module(module), "f", &function));
  own_function(function);
  fill_the_pool();
  ASSERT_OK(kerna_stream_create(tested.context, &stream));
  own_stream(stream);
}

TEST(the_pool_is_emptied_for_a_module_a_kernel_or_a_stream_that_finds_no_memory) {
  if (tested.is_cuda) skip_because("the failures are injected into OpenCL");
  EXPECT_CLEAN(run_child("make_things_on_a_full_device", NULL));
}
