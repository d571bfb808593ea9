// Code with no device, and the files that a module gives back.
#include <string.h>

#include "modules.h"

static void release_code(void* code) { kerna_code_release(code); }

static kerna_code load_code(const char* path) {
  kerna_code code = NULL;
  const kerna_status status = kerna_code_load(path, NULL, &code);
  if (status == KERNA_ERROR_UNAVAILABLE) skip_because("NVRTC is not installed");
  ASSERT_OK(status);
  at_test_end(release_code, code);
  return code;
}

TEST(ptx_that_was_compiled_with_no_device_runs) {
  if (!(tested.info.formats >> KERNA_FORMAT_PTX & 1)) skip_because("the device loads no PTX");
  const char* path = write_text(formatted("%s/k.cu", temp_folder()),
                                "__global__ void store(int* out) { *out = 42; }");
  kerna_code_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_code_get_info(load_code(path), &info));
  EXPECT_EQUAL(stored_by(load_text(info.ptx, NULL)), 42);
}

TEST_ONCE(code_describes_its_kernels_and_refuses_what_is_out_of_range) {
  kerna_code code = load_code("ptx/vadd.ptx");
  kerna_function_info kernel = {.struct_size = sizeof kernel};
  kerna_param_info parameter = {.struct_size = sizeof parameter};
  ASSERT_OK(kerna_code_get_function_info(code, 1, &kernel));
  EXPECT_WORDS(kernel.symbol, "vadd_n");
  EXPECT_EQUAL(kernel.param_count, 4);
  ASSERT_OK(kerna_code_get_param(code, 1, 3, &parameter));
  EXPECT_EQUAL(parameter.dtype, KERNA_INT32);
  EXPECT_FAILS(kerna_code_get_function_info(code, 2, &kernel), KERNA_ERROR_INDEX, "2 kernels");
  EXPECT_FAILS(kerna_code_get_param(code, 1, 4, &parameter), KERNA_ERROR_INDEX, "vadd_n(");
  EXPECT_FAILS(kerna_module_release((kerna_module)code), KERNA_ERROR_HANDLE, "code");
  ASSERT_OK(kerna_code_release(code));
  EXPECT_FAILS(kerna_code_get_param(code, 0, 0, &parameter), KERNA_ERROR_HANDLE, "released");
  EXPECT_FAILS(kerna_code_load("ptx/vadd.cl", NULL, &code), KERNA_ERROR_UNSUPPORTED, "OpenCL C");
  const char* path = NULL;
  EXPECT_FAILS(kerna_component_find(0, &path), KERNA_ERROR_VALUE, "no component");
}

TEST(a_modules_files_stand_alone_and_outlast_the_originals) {
  const char* here = temp_folder();
  const char* library = temp_folder();
  const char* const headers[] = {
      write_text(formatted("%s/n.h", here), "#include <sub/top.h>\n#define NEAR 1\n"),
      write_text(formatted("%s/sub/top.h", library), "#pragma once\n#include \"n.h\"\n"),
      write_text(formatted("%s/sub/n.h", library), "#include \"../sub/top.h\"\n#define FAR 20\n")};
  const char* path = write_text(formatted("%s/k.%s", here, source_extension()),
                                storing_source("#include \"n.h\"\n", "NEAR + FAR + GIVEN"));
  kerna_module first =
      load_file(path, OPTIONS(.include_dirs = LIST(library), .defines = LIST("GIVEN=300")));
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_retain(first, &module));
  ASSERT_OK(kerna_module_release(first));
  for (size_t i = 0; i < COUNT(headers); ++i) write_text(headers[i], "#error edited\n");

  const kerna_module_info info = info_of(own_module(module));
  EXPECT(info.file_count == 4 && !info.has_unlisted_files, "%u files", info.file_count);
  const char* elsewhere = temp_folder();
  kerna_file_info file = {.struct_size = sizeof file};
  EXPECT_FAILS(kerna_module_get_file(module, 4, &file), KERNA_ERROR_INDEX, "4 files");
  for (uint32_t index = info.file_count; index-- > 0;) {
    ASSERT_OK(kerna_module_get_file(module, index, &file));
    path = write_file(formatted("%s/%s", elsewhere, file.name), file.data, file.bytes);
  }
  EXPECT_EQUAL(stored_by(load_file(path, NULL)), 321);
}
