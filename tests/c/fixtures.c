#include "fixtures.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

const struct element_type element_types[16] = {
    {KERNA_BOOL, "bool", 1},
    {KERNA_INT8, "int8", 1},
    {KERNA_INT16, "int16", 2},
    {KERNA_INT32, "int32", 4},
    {KERNA_INT64, "int64", 8},
    {KERNA_UINT8, "uint8", 1},
    {KERNA_UINT16, "uint16", 2},
    {KERNA_UINT32, "uint32", 4},
    {KERNA_UINT64, "uint64", 8},
    {KERNA_FLOAT16, "float16", 2},
    {KERNA_BFLOAT16, "bfloat16", 2},
    {KERNA_FLOAT32, "float32", 4},
    {KERNA_FLOAT64, "float64", 8},
    {KERNA_COMPLEX64, "complex64", 8},
    {KERNA_COMPLEX128, "complex128", 16},
    {KERNA_RECORD, "record", 12},
};

static size_t bytes_of(kerna_array array) {
  const kerna_array_info info = info_of(array);
  return info.count * info.item_bytes;
}

kerna_array new_array_with(const kerna_array_options* options, kerna_dtype dtype, uint32_t ndim,
                           const int64_t* shape) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_empty(tested.context, dtype, ndim, shape, options, &array));
  own_array(array);
  ASSERT_OK(kerna_array_upload(array, poisoned(bytes_of(array)), bytes_of(array)));
  return array;
}

kerna_array new_array(kerna_dtype dtype, uint32_t ndim, const int64_t* shape) {
  return new_array_with(NULL, dtype, ndim, shape);
}

kerna_array uploaded(const void* host, kerna_dtype dtype, uint32_t ndim, const int64_t* shape) {
  kerna_array array = new_array(dtype, ndim, shape);
  ASSERT_OK(kerna_array_upload(array, host, bytes_of(array)));
  return array;
}

kerna_array new_ints(int64_t count, int32_t value) {
  int32_t* values = poisoned(count * sizeof(int32_t));
  for (int64_t i = 0; i < count; ++i) values[i] = value;
  return uploaded(values, KERNA_INT32, SHAPE(count));
}

kerna_array_info info_of(kerna_array array) {
  kerna_array_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_array_get_info(array, &info));
  return info;
}

kerna_native_memory native_of(kerna_array array) {
  kerna_native_memory native = {.struct_size = sizeof native};
  ASSERT_OK(kerna_array_get_native(array, &native));
  return native;
}

kerna_memory_info memory_now(void) {
  kerna_memory_info memory = {.struct_size = sizeof memory};
  ASSERT_OK(kerna_device_get_memory(tested.device, &memory));
  return memory;
}

void* downloaded(kerna_array array) {
  const kerna_array_info info = info_of(array);
  int64_t strides[KERNA_MAX_DIMS];
  int64_t bytes = (int64_t)info.item_bytes;
  for (uint32_t axis = info.ndim; axis-- > 0; bytes *= info.shape[axis]) strides[axis] = bytes;
  void* host = poisoned(bytes);
  ASSERT_OK(kerna_array_read(array, host, strides, NULL, KERNA_FOREVER));
  return host;
}

bool expect_all(const char* file, int line, kerna_array array, int32_t value) {
  const int32_t* values = downloaded(array);
  const size_t count = info_of(array).count;
  for (size_t i = 0; i < count; ++i) {
    if (values[i] == value) continue;
    return harness_report(file, line, "element %zu of %zu is %d, not %d", i, count, values[i],
                          value);
  }
  return true;
}

kerna_array sliced(kerna_array array, uint32_t axis, int64_t start, int64_t count, int64_t step) {
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_slice(array, axis, start, count, step, &view));
  return own_array(view);
}

kerna_array selected(kerna_array array, uint32_t axis, int64_t index) {
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_select(array, axis, index, &view));
  return own_array(view);
}

kerna_array transposed(kerna_array array) {
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_transpose(array, NULL, &view));
  return own_array(view);
}

kerna_array reshaped(kerna_array array, uint32_t ndim, const int64_t* shape) {
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_reshape(array, ndim, shape, KERNA_ROW_MAJOR, &view));
  return own_array(view);
}

kerna_array broadcast(kerna_array array, uint32_t ndim, const int64_t* shape) {
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_broadcast(array, ndim, shape, &view));
  return own_array(view);
}

kerna_array reinterpreted(kerna_array array, kerna_dtype dtype) {
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_reinterpret(array, dtype, 0, KERNA_ROW_MAJOR, &view));
  return own_array(view);
}

kerna_context new_context(void) {
  kerna_context context = NULL;
  ASSERT_OK(kerna_context_create(tested.device, &context));
  return own_context(context);
}

kerna_stream new_stream(void) {
  kerna_stream stream = NULL;
  ASSERT_OK(kerna_stream_create(tested.context, &stream));
  return own_stream(stream);
}

kerna_stream default_stream(void) {
  kerna_stream stream = NULL;
  ASSERT_OK(kerna_context_get_stream(tested.context, &stream));
  return own_stream(stream);
}

kerna_event recorded_event(kerna_stream stream) {
  kerna_event event = NULL;
  ASSERT_OK(kerna_event_record(stream, &event));
  return own_event(event);
}

kerna_graph ended_graph(kerna_stream stream) {
  kerna_graph graph = NULL;
  ASSERT_OK(kerna_graph_end(stream, &graph));
  return own_graph(graph);
}

kerna_texture new_texture(kerna_array source, const kerna_texture_options* options) {
  kerna_texture texture = NULL;
  ASSERT_OK(kerna_texture_create(source, options, &texture));
  return own_texture(texture);
}

const char* kernel_path(const char* file) {
  const char* asked = getenv("KERNA_TEST_KERNELS");
  const bool takes_cuda_c = tested.is_cuda || (asked && strcmp(asked, "cuda") == 0);
  return formatted("tests/c/kernels/%s.%s", file, takes_cuda_c ? "cu" : "cl");
}

const char* vadd_path(void) { return tested.is_cuda ? "ptx/vadd.ptx" : "ptx/vadd.cl"; }

kerna_module new_module(const char* path) {
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_load(tested.context, path, NULL, &module));
  return own_module(module);
}

kerna_function function_in(kerna_module module, const char* name) {
  kerna_function function = NULL;
  ASSERT_OK(kerna_module_get_function(module, name, &function));
  return own_function(function);
}

kerna_function kernel(const char* file, const char* name) {
  static struct loaded {
    const char* file;
    kerna_context context;
    kerna_module module;
  } modules[8];
  struct loaded* entry = modules;
  while (entry->file && strcmp(entry->file, file) != 0) ++entry;
  if (entry->context != tested.context) {
    kerna_module module = NULL;
    ASSERT_OK(kerna_module_load(tested.context, kernel_path(file), NULL, &module));
    if (entry->module) ASSERT_OK(kerna_module_release(entry->module));
    *entry = (struct loaded){file, tested.context, module};
  }
  return function_in(entry->module, name);
}

kerna_function_info function_info_of(kerna_function function) {
  kerna_function_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_function_get_info(function, &info));
  return info;
}

kerna_status launch_offset(kerna_function offset, kerna_array in, kerna_array out, int amount,
                           kerna_stream stream) {
  const uint64_t count = info_of(out).count;
  return kerna_launch(
      offset, CONFIG(.grid = {(count + BLOCK - 1) / BLOCK}, .block = {BLOCK}, .stream = stream),
      ARGS(kerna_arg_array(in), kerna_arg_array(out), kerna_arg_int(amount),
           kerna_arg_uint(count)));
}

void offset(kerna_array in, kerna_array out, int amount, kerna_stream stream) {
  ASSERT_OK(launch_offset(kernel("basic", "offset"), in, out, amount, stream));
}

void slow_store(kerna_array out, int value, kerna_stream stream) {
  // A CPU runs the block's threads one after another.
  const int rounds = tested.info.is_cpu ? 400000 : 8000000;
  ASSERT_OK(kerna_launch(
      kernel("basic", "slow_store"), CONFIG(.grid = {1}, .block = {BLOCK}, .stream = stream),
      ARGS(kerna_arg_array(out), kerna_arg_int(value), kerna_arg_int(3), kerna_arg_int(rounds))));
}

void need_cuda(void) {
  if (!tested.is_cuda) skip_because("only CUDA has this");
}

void need_opencl(void) {
  if (tested.is_cuda) skip_because("only OpenCL has this");
}

kerna_function kernel_with_static_shared_memory(void) {
  kerna_function function = kernel("basic", "reverse_1024");
  if (tested.info.is_cpu && function_info_of(function).static_shared_bytes == 0) {
    skip_because("this driver does not report static __local memory");
  }
  return function;
}
