// Translated kernels at work. The instructions and the usual kinds of kernel are held against a
// real GPU's answers in tests/python/ptx.
#include <string.h>

#include "running.h"

static kerna_module load_threads(void) { return load_module(KERNELS "threads.cu", false, NULL); }

static int32_t* random_ints(size_t count) {
  int32_t* values = poisoned(4 * count);
  for (size_t i = 0; i < count; ++i) values[i] = (int32_t)random_between(0, 1000);
  return values;
}

TEST(lanes_that_share_volatile_memory_stay_in_step_through_a_loop) {
  require_cpu();
  int32_t* values = random_ints(100);
  const kerna_array data = upload_ints(values, 100);
  LAUNCH(load_threads(), "relay", 1, 100, kerna_arg_array(data));
  for (size_t i = 1; i < 100; ++i) values[i] += i % 32 == 0 ? 0 : values[i - 1];
  EXPECT_BYTES(download_ints(data, 100), values, 400);
}

TEST(threads_that_spin_let_the_one_that_they_wait_for_run) {
  require_cpu();
  const kerna_array count = upload_ints((int32_t[]){0}, 1);
  LAUNCH(load_threads(), "spin", 3, 40, kerna_arg_array(upload_ints((int32_t[]){0}, 1)),
         kerna_arg_array(count));
  EXPECT_EQUAL(download_ints(count, 1)[0], 120);
}

TEST(code_that_very_many_barriers_lead_to_still_runs_right) {
  require_cpu();
  enum { THREADS = 50 };
  const uint64_t steps = random_bits() >> 24;
  const int32_t* values = random_ints(THREADS);
  const kerna_array data = upload_ints(values, THREADS);
  LAUNCH(load_threads(), "rotate", 1, THREADS, kerna_arg_array(data), kerna_arg_uint(steps));
  const int32_t* rotated = download_ints(data, THREADS);
  for (int i = 0; i < THREADS; ++i) {
    // The numbers from 0 to 39 cancel out.
    EXPECT_EQUAL(rotated[i], values[(i + __builtin_popcountll(steps)) % THREADS]);
  }
}

CHILD(print_once) {
  open_tested_device();
  const kerna_array count = upload_ints((int32_t[]){0}, 1);
  LAUNCH(load_threads(), "print", 1, 1, kerna_arg_array(count));
  EXPECT_EQUAL(download_ints(count, 1)[0], 7);
}

TEST(printf_writes_to_standard_output_at_the_next_wait) {
  require_cpu();
  load_threads();
  const struct outcome outcome = run_child("print_once", NULL);
  EXPECT_CLEAN(outcome);
  EXPECT(strstr(outcome.out, "-7|ab  |  1.50|10000000000|z|1|x|100%\n"), "it printed %s",
         outcome.out);
}

static void expect_only_one_kernel_refused(const char* name, const char* instruction) {
  const kerna_module module = load_threads();
  kerna_function function;
  EXPECT_FAILS(kerna_module_get_function(module, name, &function), KERNA_ERROR_UNSUPPORTED, name,
               instruction, "at line");

  kerna_array scale;
  ASSERT_OK(kerna_module_get_variable(module, "scale", KERNA_INT32, 0, &scale));
  const kerna_array data = upload_ints((int32_t[]){1, 2}, 2);
  LAUNCH(module, "scaled", 1, 2, kerna_arg_array(data));
  ASSERT_OK(kerna_array_fill(own_array(scale), kerna_arg_int(10), NULL));
  LAUNCH(module, "scaled", 1, 2, kerna_arg_array(data));
  EXPECT_BYTES(download_ints(data, 2), ((int32_t[]){30, 60}), 8);
}

TEST(a_kernel_that_needs_a_gpu_does_not_stop_the_rest_of_its_module) {
  if (tested.is_cuda) skip_because("this is for OpenCL devices");
  expect_only_one_kernel_refused("needs_a_gpu", "mov.u32");
}

CHILD(run_with_buffers) {
  open_tested_device();
  expect_only_one_kernel_refused("rotate", "only a CPU");
}

TEST(a_device_with_memory_of_its_own_runs_the_kernels_whose_threads_never_wait) {
  require_cpu();
  load_threads();
  EXPECT_CLEAN(run_child("run_with_buffers", LIST("KERNA_OPENCL_BUFFERS=1")));
}

TEST(a_second_load_comes_from_the_cache) {
  if (tested.is_cuda) skip_because("this is for OpenCL devices");
  const char* const paths[] = {"ptx/vadd.ptx", KERNELS "threads.cu"};
  for (size_t i = 0; i < COUNT(paths); ++i) {
    load_module(paths[i], false, NULL);
    kerna_module_info info = {.struct_size = sizeof info};
    ASSERT_OK(kerna_module_get_info(load_module(paths[i], false, NULL), &info));
    EXPECT(info.from_cache, "%s was not", paths[i]);
  }
}
