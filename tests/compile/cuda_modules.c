// Each of CUDA's formats, run on a GPU.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "modules.h"

#define KERNELS "tests/compile/kernels/"

static void require_cuda(void) {
  if (!tested.is_cuda) skip_because("this is for CUDA devices");
}

static const char* require_nvcc(void) {
  const char* home = getenv("CUDA_HOME");
  const char* nvcc = formatted("%s/bin/nvcc", home ? home : "/usr/local/cuda");
  if (access(nvcc, X_OK) != 0) skip_because("nvcc is not installed");
  return nvcc;
}

// `format` is "cubin" or "fatbin".
static const char* assemble(const char* ptx, const char* format, uint32_t architecture) {
  const char* output = formatted("%s/out.%s", temp_folder(), format);
  const struct outcome outcome =
      finish_process(start_program(LIST(require_nvcc(), formatted("-%s", format),
                                        formatted("-arch=sm_%u", architecture), ptx, "-o", output),
                                   NULL));
  ASSERT(outcome.exit_code == 0, "nvcc failed: %s%s", outcome.out, outcome.err);
  return output;
}

static uint32_t tested_architecture(void) {
  return tested.info.capability_major * 10 + tested.info.capability_minor;
}

static void expect_tripling(kerna_function triple, kerna_arg count) {
  float values[4] = {1, 2, 3, 4};
  run_on(triple, 4, KERNA_FLOAT32, values, 4, &count, 1);
  EXPECT_BYTES(values, ((float[]){3, 6, 9, 4}), sizeof values);
}

TEST(old_ptx_runs_however_it_was_saved) {
  require_cuda();
  const char* ptx = read_file(KERNELS "old.ptx", NULL);
  expect_tripling(function_of(load_text(ptx, NULL), "triple"), kerna_arg_int(3));
  const char* saved = write_text(formatted("%s/OLD.PTX", temp_folder()),
                                 formatted("\xEF\xBB\xBF// Données\r\n%s", ptx));
  expect_tripling(function_of(load_file(saved, NULL), "triple"), kerna_arg_int(3));
}

TEST(ptx_that_the_driver_refuses_is_reported_with_its_log) {
  require_cuda();
  const char* rest = ".target sm_75\n.address_size 64\n.entry k() {\n";
  EXPECT_FAILS(try_text(formatted(".version 99.9\n%sret;\n}\n", rest), NULL), KERNA_ERROR_COMPILE,
               "too new", "CUDA 1", "99.9");
  EXPECT_FAILS(try_text(formatted(".version 7.0\n%steleport.u32 %%r1;\n}\n", rest), NULL),
               KERNA_ERROR_COMPILE, "line 5");
  EXPECT_EQUAL(stored_by(load_text(storing_source("", "7"), NULL)), 7);
}

TEST(cubins_and_fatbins_run_with_typed_numbers_or_a_declaration) {
  require_cuda();
  const char* const formats[] = {"cubin", "fatbin"};
  for (size_t i = 0; i < COUNT(formats); ++i) {
    in_case("%s", formats[i]);
    size_t bytes = 0;
    const char* path = assemble(KERNELS "old.ptx", formats[i], tested_architecture());
    const int32_t three = 3;
    expect_tripling(function_of(load_file(path, NULL), "triple"),
                    kerna_arg_value(KERNA_INT32, &three, sizeof three));

    const char* image = read_file(path, &bytes);
    kerna_module module = NULL;
    ASSERT_OK(kerna_module_compile(tested.context, image, bytes, NULL, &module));
    EXPECT_EQUAL(info_of(own_module(module)).format,
                 i == 0 ? KERNA_FORMAT_CUBIN : KERNA_FORMAT_FATBIN);
    kerna_function declared = NULL;
    ASSERT_OK(kerna_module_declare_function(module, "triple", "float* x, int n", &declared));
    expect_tripling(own_function(declared), kerna_arg_int(3));
  }
}

TEST_ONCE(a_truncated_binary_never_reaches_the_driver) {
  const char* const formats[] = {"cubin", "fatbin"};
  for (size_t i = 0; i < COUNT(formats); ++i) {
    size_t bytes = 0;
    const char* image = read_file(assemble(KERNELS "old.ptx", formats[i], 90), &bytes);
    const size_t lengths[] = {8, 70, bytes / 2, bytes - 1};
    for (size_t j = 0; j < COUNT(lengths); ++j) {
      kerna_module module = NULL;
      EXPECT_FAILS(kerna_module_compile(tested.context, image, lengths[j], NULL, &module),
                   KERNA_ERROR_COMPILE, "truncated", formats[i]);
    }
  }
}

TEST(a_cubin_for_another_gpu_is_refused_with_this_ones_architecture) {
  require_cuda();
  const char* path =
      assemble(KERNELS "old.ptx", "cubin", tested.info.capability_major == 8 ? 90 : 80);
  EXPECT_FAILS(try_file(path, NULL), KERNA_ERROR_COMPILE,
               formatted("sm_%u", tested_architecture()));
}

TEST(cudas_libraries_compute_the_right_values) {
  require_cuda();
  float out[7] = {0};
  const kerna_arg unused = kerna_arg_null();
  run_on(function_of(load_file(KERNELS "headers.cu", NULL), "libraries"), 32, KERNA_FLOAT32, out, 7,
         &unused, 1);
  EXPECT_BYTES(out, ((float[]){31 * 16, 32, 2048, 256, 10, 25, 1}), sizeof out);
}

TEST(templates_macros_and_namespaces_are_found_by_their_plain_names) {
  require_cuda();
  kerna_module module = load_file(KERNELS "types.cu", OPTIONS(.instances = LIST("fill<real, 3>")));
  double values[4] = {0};
  const kerna_arg five = kerna_arg_int(5);
  run_on(function_of(module, "fill<real, 3>"), 1, KERNA_FLOAT64, values, 4, &five, 1);
  run_on(function_of(module, "add_double"), 1, KERNA_FLOAT64, values, 4, &five, 1);
  EXPECT_BYTES(values, ((double[]){10, 5, 5, 0}), sizeof values);

  float pairs[4] = {0};
  const kerna_arg second = kerna_arg_int(1);
  run_on(function_of(module, "outer::inner::nested"), 1, KERNA_FLOAT32, pairs, 4, &second, 1);
  EXPECT_BYTES(pairs, ((float[]){0, 0, 1, 0}), sizeof pairs);

  for (uint32_t i = 0; i < info_of(module).function_count; ++i) {
    const char* name = NULL;
    ASSERT_OK(kerna_module_get_function_name(module, i, &name));
    function_of(module, name);
  }
}

TEST(a_courses_whole_program_loads_unchanged) {
  require_cuda();
  require_nvcc();
  const kerna_module_options* options = OPTIONS(.instances = LIST("twice<float>"));
  kerna_module module = load_file(KERNELS "course.cu", options);
  float values[4] = {-1, 0.25F, 7, 7};
  const float range[2] = {0, 1};
  const kerna_arg args[] = {kerna_arg_value(KERNA_RECORD, range, sizeof range), kerna_arg_int(3)};
  run_on(function_of(module, "limit"), 4, KERNA_FLOAT32, values, 4, args, 2);
  run_on(function_of(module, "twice<float>"), 4, KERNA_FLOAT32, values, 4, NULL, 0);
  EXPECT_BYTES(values, ((float[]){0, 0.5F, 2, 14}), sizeof values);
  EXPECT_EQUAL(info_of(load_file(KERNELS "course.cu", options)).from_cache, 1);
}
