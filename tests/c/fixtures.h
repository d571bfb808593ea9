// Short ways to make what the C ABI's tests need. All that they give out lasts until the test ends.
#ifndef KERNA_TESTS_FIXTURES_H
#define KERNA_TESTS_FIXTURES_H

#include "harness.h"

// Each of these two stands for a pair of arguments: a list and its length.
#define SHAPE(...) (uint32_t) COUNT(((int64_t[]){__VA_ARGS__})), ((const int64_t[]){__VA_ARGS__})
#define ARGS(...) ((const kerna_arg[]){__VA_ARGS__}), (uint32_t)COUNT(((kerna_arg[]){__VA_ARGS__}))

#define STRIDES(...) ((const int64_t[]){__VA_ARGS__})
#define SIZED(type, ...) (&(type){.struct_size = sizeof(type), __VA_ARGS__})
#define CONFIG(...) SIZED(kerna_launch_config, __VA_ARGS__)
#define ARRAY_OPTIONS(...) SIZED(kerna_array_options, __VA_ARGS__)
#define VALUE(dtype, type, ...) kerna_arg_value(dtype, &(type){__VA_ARGS__}, sizeof(type))
#define ONE_THREAD CONFIG(.grid = {1}, .block = {1})

#define MIB ((int64_t)1 << 20)
#define MILLISECOND ((int64_t)1000000)

// PoCL compiles a kernel again for each size of block, so tests keep to this one.
enum { BLOCK = 64 };

struct element_type {
  kerna_dtype dtype;
  const char* name;
  size_t bytes;
};

// Every type of number, and records of 12 bytes.
extern const struct element_type element_types[16];

// Arrays start full of POISON, and have no work pending.
kerna_array new_array(kerna_dtype dtype, uint32_t ndim, const int64_t* shape);
kerna_array new_array_with(const kerna_array_options* options, kerna_dtype dtype, uint32_t ndim,
                           const int64_t* shape);
kerna_array uploaded(const void* host, kerna_dtype dtype, uint32_t ndim, const int64_t* shape);
kerna_array new_ints(int64_t count, int32_t value);

kerna_array_info info_of(kerna_array array);
kerna_native_memory native_of(kerna_array array);
kerna_memory_info memory_now(void);

// The elements in row-major order, whatever the array's layout.
void* downloaded(kerna_array array);
// Every element of an int32 array has this value.
#define EXPECT_ALL(array, value) expect_all(__FILE__, __LINE__, array, value)
bool expect_all(const char* file, int line, kerna_array array, int32_t value);

kerna_array sliced(kerna_array array, uint32_t axis, int64_t start, int64_t count, int64_t step);
kerna_array selected(kerna_array array, uint32_t axis, int64_t index);
kerna_array transposed(kerna_array array);
kerna_array reshaped(kerna_array array, uint32_t ndim, const int64_t* shape);
kerna_array broadcast(kerna_array array, uint32_t ndim, const int64_t* shape);
kerna_array reinterpreted(kerna_array array, kerna_dtype dtype);

kerna_context new_context(void);
kerna_stream new_stream(void);
kerna_stream default_stream(void);
kerna_event recorded_event(kerna_stream stream);
kerna_graph ended_graph(kerna_stream stream);
kerna_texture new_texture(kerna_array source, const kerna_texture_options* options);

// `file` is in tests/c/kernels, less the extension of the device's language.
const char* kernel_path(const char* file);
// The project's vector add, as PTX or OpenCL C.
const char* vadd_path(void);
kerna_module new_module(const char* path);
kerna_function function_in(kerna_module module, const char* name);
// From a module that is loaded once for each device.
kerna_function kernel(const char* file, const char* name);
kerna_function_info function_info_of(kerna_function function);

// Enqueues out = in + amount, for int32 arrays. It makes no handle, so any thread may call it.
kerna_status launch_offset(kerna_function offset, kerna_array in, kerna_array out, int amount,
                           kerna_stream stream);
// The same, for the test's own thread, and it must succeed.
void offset(kerna_array in, kerna_array out, int amount, kerna_stream stream);

// Enqueues a kernel that takes tens of milliseconds to set BLOCK int32 elements.
void slow_store(kerna_array out, int value, kerna_stream stream);

// Skips the test where the driver does not count a kernel's static shared memory, as PoCL 5.
kerna_function kernel_with_static_shared_memory(void);

void need_cuda(void);
void need_opencl(void);

#endif
