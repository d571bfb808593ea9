#include "modules.h"

#include <string.h>

const char* source_extension(void) { return tested.is_cuda ? "cu" : "cl"; }

const char* storing_source(const char* before, const char* expression) {
  return formatted("%s%s void store(%sint* out) { *out = %s; }\n", before,
                   tested.is_cuda ? "extern \"C\" __global__" : "__kernel",
                   tested.is_cuda ? "" : "__global ", expression);
}

const char* write_text(const char* path, const char* text) {
  return write_file(path, text, strlen(text));
}

kerna_module load_file(const char* path, const kerna_module_options* options) {
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_load(tested.context, path, options, &module));
  return own_module(module);
}

kerna_module load_text(const char* text, const kerna_module_options* options) {
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_compile(tested.context, text, strlen(text), options, &module));
  return own_module(module);
}

kerna_function function_of(kerna_module module, const char* name) {
  kerna_function function = NULL;
  ASSERT_OK(kerna_module_get_function(module, name, &function));
  return own_function(function);
}

kerna_module_info info_of(kerna_module module) {
  kerna_module_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_module_get_info(module, &info));
  return info;
}

kerna_status try_file(const char* path, const kerna_module_options* options) {
  kerna_module module = NULL;
  const kerna_status status = kerna_module_load(tested.context, path, options, &module);
  if (module) own_module(module);
  return status;
}

kerna_status try_text(const char* text, const kerna_module_options* options) {
  kerna_module module = NULL;
  const kerna_status status =
      kerna_module_compile(tested.context, text, strlen(text), options, &module);
  if (module) own_module(module);
  return status;
}

void run_on(kerna_function function, uint64_t threads, kerna_dtype dtype, void* data, int64_t count,
            const kerna_arg* more_args, uint32_t more_count) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_empty(tested.context, dtype, 1, &count, NULL, &array));
  own_array(array);
  ASSERT_OK(kerna_array_write(array, data, NULL, NULL, KERNA_FOREVER));
  kerna_arg args[8] = {kerna_arg_array(array)};
  for (uint32_t i = 0; i < more_count; ++i) args[i + 1] = more_args[i];
  const kerna_launch_config config = {
      .struct_size = sizeof config, .grid = {1}, .block = {threads}};
  ASSERT_OK(kerna_launch(function, &config, args, more_count + 1));
  ASSERT_OK(kerna_array_read(array, data, NULL, NULL, KERNA_FOREVER));
}

int32_t stored_by(kerna_module module) {
  int32_t value = -1;
  run_on(function_of(module, "store"), 1, KERNA_INT32, &value, 1, NULL, 0);
  return value;
}
