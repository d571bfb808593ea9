#include "running.h"

void require_cpu(void) {
  if (tested.is_cuda || !tested.info.shares_host_memory) skip_because("this is for a CPU device");
}

kerna_module load_module(const char* path, bool checks, const char* option) {
  const kerna_module_options options = {
      .struct_size = sizeof options, .options = LIST(option), .check = checks};
  kerna_module module;
  const kerna_status status = kerna_module_load(tested.context, path, &options, &module);
  if (status == KERNA_ERROR_UNAVAILABLE) skip_because("NVRTC is not installed");
  ASSERT_OK(status);
  return own_module(module);
}

kerna_array upload_ints(const int32_t* values, int64_t count) {
  kerna_array array;
  ASSERT_OK(kerna_array_empty(tested.context, KERNA_INT32, 1, &count, NULL, &array));
  ASSERT_OK(kerna_array_write(own_array(array), values, NULL, NULL, KERNA_FOREVER));
  return array;
}

const int32_t* download_ints(kerna_array array, int64_t count) {
  int32_t* values = poisoned(4 * (size_t)count);
  ASSERT_OK(kerna_array_to_host(array, values, 4 * (uint64_t)count));
  return values;
}

void launch_kernel(kerna_module module, const char* name, uint64_t blocks, uint64_t threads,
                   const kerna_arg* args, uint32_t count) {
  kerna_function function;
  ASSERT_OK(kerna_module_get_function(module, name, &function));
  const kerna_launch_config config = {
      .struct_size = sizeof config, .grid = {blocks}, .block = {threads}};
  ASSERT_OK(kerna_launch(own_function(function), &config, args, count));
}
