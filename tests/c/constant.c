// Constant memory: CUDA's module variables and OpenCL's __constant parameters.
#include <string.h>

#include "raw_driver.h"

static kerna_module variables(void) {
  if (!(tested.info.formats >> KERNA_FORMAT_CUDA & 1))
    skip_because("this device does not load CUDA C");
  return new_module("tests/c/kernels/variables.cu");
}

static kerna_array variable(kerna_module module, const char* name, kerna_dtype dtype,
                            uint64_t item_bytes) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_module_get_variable(module, name, dtype, item_bytes, &array));
  return own_array(array);
}

TEST(a_kernel_reads_a_constant_variable_in_order_with_writes_to_it) {
  kerna_module module = variables();
  kerna_function look_up = function_in(module, "look_up");
  kerna_array table = variable(module, "table", KERNA_INT32, 0);
  EXPECT_EQUAL(info_of(table).count, BLOCK);
  kerna_array out = new_ints(BLOCK, 0);
  kerna_stream writer = new_stream(), reader = new_stream();
  const kerna_launch_config* config = CONFIG(.grid = {1}, .block = {BLOCK}, .stream = reader);
  delay(writer);
  ASSERT_OK(kerna_array_fill(table, kerna_arg_int(3), writer));
  ASSERT_OK(kerna_launch(look_up, config, ARGS(kerna_arg_array(out))));
  EXPECT_ALL(out, 6);

  ASSERT_OK(kerna_array_fill(table, kerna_arg_int(4), writer));
  delay(reader);
  ASSERT_OK(kerna_launch(look_up, config, ARGS(kerna_arg_array(out))));
  ASSERT_OK(kerna_array_upload(table, poisoned(4 * BLOCK), 4 * BLOCK));
  EXPECT_ALL(out, 8);
}

TEST(a_device_variable_shows_what_kernels_wrote_and_outlives_its_module) {
  kerna_module module = variables();
  kerna_function count_call = function_in(module, "count_call");
  kerna_stream stream = new_stream();
  delay(stream);
  ASSERT_OK(
      kerna_launch(count_call, CONFIG(.grid = {1}, .block = {BLOCK}, .stream = stream), NULL, 0));
  kerna_array calls = variable(module, "calls", KERNA_INT32, 0);
  ASSERT_OK(kerna_function_release(count_call));
  ASSERT_OK(kerna_module_release(module));
  EXPECT_ALL(calls, 40 + BLOCK);
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  EXPECT_ALL(variable(variables(), "calls", KERNA_INT32, 0), 40);
  EXPECT_ALL(calls, 40 + BLOCK);
}

TEST(kernels_that_share_only_a_device_variable_keep_their_order) {
  kerna_module module = variables();
  kerna_function count_call = function_in(module, "count_call");
  kerna_function read_calls = function_in(module, "read_calls");
  kerna_array out = new_ints(BLOCK, 0);
  kerna_stream counting = new_stream();
  // In the first round, compiling may outlast the delay.
  for (int round = 1; round <= 2; ++round) {
    delay(counting);
    ASSERT_OK(kerna_launch(count_call, CONFIG(.grid = {1}, .block = {BLOCK}, .stream = counting),
                           NULL, 0));
    ASSERT_OK(kerna_launch(read_calls, CONFIG(.grid = {1}, .block = {BLOCK}),
                           ARGS(kerna_arg_array(out))));
    EXPECT_ALL(out, 40 + round * BLOCK);
  }
}

TEST(variables_may_be_records_or_in_a_namespace) {
  const struct {
    float radius;
    int colour;
  } spheres[] = {{1, 2}, {0.5F, 3}, {4, -1}};
  kerna_module module = variables();
  kerna_array gravity = variable(module, "physics::gravity", KERNA_FLOAT64, 0);
  assert_true(*(double*)downloaded(gravity) == 9.81);
  ASSERT_OK(kerna_array_fill(gravity, kerna_arg_int(10), NULL));
  ASSERT_OK(
      kerna_array_upload(variable(module, "spheres", KERNA_RECORD, 8), spheres, sizeof spheres));
  kerna_array out = new_array(KERNA_FLOAT64, SHAPE(3));
  ASSERT_OK(kerna_launch(function_in(module, "weigh"), CONFIG(.grid = {1}, .block = {3}),
                         ARGS(kerna_arg_array(out))));
  EXPECT_BYTES(downloaded(out), ((double[]){20, 15, -40}), 24);
}

TEST(an_unknown_variable_or_a_type_that_does_not_divide_it_is_refused) {
  kerna_module module = variables();
  kerna_array array = NULL;
  EXPECT_FAILS(kerna_module_get_variable(module, "tabel", KERNA_INT32, 0, &array),
               KERNA_ERROR_NOT_FOUND, "tabel", "table", "spheres");
  EXPECT_FAILS(kerna_module_get_variable(module, "calls", KERNA_FLOAT64, 0, &array),
               KERNA_ERROR_VALUE, "calls", "4");
  EXPECT_FAILS(kerna_module_get_variable(module, "spheres", KERNA_RECORD, 0, &array),
               KERNA_ERROR_VALUE, "record");
}

TEST(constant_variables_over_the_limit_are_refused) {
  need_cuda();
  const char* source = formatted(
      "__constant__ char big[%lu];\n"
      "extern \"C\" __global__ void first(char* out) { *out = big[*out]; }",
      tested.info.max_constant_bytes + 1);
  EXPECT_FAILS(
      kerna_module_compile(tested.context, source, strlen(source), NULL, &(kerna_module){NULL}),
      KERNA_ERROR_COMPILE, "constant");
}

TEST(a_constant_parameter_takes_an_array_up_to_the_limit) {
  need_opencl();
  const int64_t most = (int64_t)tested.info.max_constant_bytes / 4;
  kerna_function look_up = kernel("basic", "look_up");
  kerna_array too_big = new_ints(most + 1, 3);
  kerna_array out = new_ints(BLOCK, 0);
  const kerna_launch_config* config = CONFIG(.grid = {1}, .block = {BLOCK});
  EXPECT_FAILS(kerna_launch(look_up, config, ARGS(kerna_arg_array(too_big), kerna_arg_array(out))),
               KERNA_ERROR_VALUE, "(table)", "constant", formatted("%ld", 4 * most));
  const kerna_array tables[] = {new_ints(most, 1), new_ints(BLOCK, 2),
                                sliced(too_big, 0, 0, BLOCK, 1)};
  for (int i = 0; i < 3; ++i) {
    in_case("table %d", i);
    EXPECT_OK(
        kerna_launch(look_up, config, ARGS(kerna_arg_array(tables[i]), kerna_arg_array(out))));
    EXPECT_ALL(out, 2 * (i + 1));
  }
  EXPECT_FAILS(kerna_module_get_variable(new_module(vadd_path()), "table", KERNA_INT32, 0, &out),
               KERNA_ERROR_UNSUPPORTED, "__constant", "parameter");
}
