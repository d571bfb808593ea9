// What a kernel says of itself, and what it prints.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "fixtures.h"

static void expect_param(kerna_function function, uint32_t index, const char* name,
                         const char* type, kerna_param_kind kind, kerna_dtype dtype, uint64_t bytes,
                         bool is_const) {
  in_case("%s", name);
  kerna_param_info info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_function_get_param(function, index, &info));
  assert_string_equal(info.name, name);
  EXPECT_WORDS(info.type, type);
  EXPECT_EQUAL(info.kind, kind);
  EXPECT_EQUAL(info.dtype, dtype);
  EXPECT_EQUAL(info.bytes, bytes);
  EXPECT_EQUAL(info.is_const, is_const);
}

TEST(a_function_describes_its_parameters) {
  kerna_function function = kernel("basic", "offset");
  const kerna_function_info info = function_info_of(function);
  assert_string_equal(info.name, "offset");
  EXPECT_WORDS(info.signature, "offset(", "const int* in", "int amount, int n)");
  EXPECT_EQUAL(info.param_count, 4);
  expect_param(function, 0, "in", "const int*", KERNA_PARAM_POINTER, KERNA_INT32, 8, true);
  expect_param(function, 1, "out", "int*", KERNA_PARAM_POINTER, KERNA_INT32, 8, false);
  expect_param(kernel("signatures", "numbers"), 3, "i16", "short", KERNA_PARAM_SCALAR, KERNA_INT16,
               2, false);
  expect_param(kernel("signatures", "by_value"), 2, "particle", "Particle", KERNA_PARAM_STRUCT,
               KERNA_RECORD, 24, false);
  EXPECT_FAILS(kerna_function_get_param(function, 4, SIZED(kerna_param_info)), KERNA_ERROR_INDEX,
               "4");
  EXPECT_EQUAL(function_info_of(kernel("textures", "sample_2d")).param_count, 3);
}

TEST(a_function_knows_its_registers_and_shared_memory) {
  const kerna_function_info info = function_info_of(kernel_with_static_shared_memory());
  assert_in_range(info.static_shared_bytes, 4096, 4096 + 64);
  assert_in_range(info.max_dynamic_shared_bytes, 0, tested.info.max_shared_bytes - 4096);
  assert_in_range(info.max_block_threads, BLOCK, tested.info.max_block_threads);
  assert_in_range(info.registers, tested.is_cuda ? 4 : 0, 255);
  assert_in_range(function_info_of(kernel("basic", "offset")).static_shared_bytes, 0, 64);
}

static uint32_t occupancy(uint64_t threads, uint64_t shared_bytes) {
  uint32_t blocks = UINT32_MAX;
  ASSERT_OK(
      kerna_function_get_occupancy(kernel("basic", "reverse"), threads, shared_bytes, &blocks));
  return blocks;
}

TEST(occupancy_falls_as_blocks_take_more_and_is_zero_where_they_cannot_run) {
  const kerna_function_info info = function_info_of(kernel("basic", "reverse"));
  assert_true(occupancy(BLOCK, 0) > occupancy(info.max_block_threads, 0));
  assert_true(occupancy(info.max_block_threads, 0) >= 1);
  EXPECT_EQUAL(occupancy(BLOCK, info.max_dynamic_shared_bytes), 1);
  EXPECT_EQUAL(occupancy(BLOCK, info.max_dynamic_shared_bytes * 2 / 5), 2);
  EXPECT_EQUAL(occupancy(BLOCK, info.max_dynamic_shared_bytes + 1), 0);
  EXPECT_EQUAL(occupancy(BLOCK, UINT64_MAX), 0);
  EXPECT_EQUAL(occupancy(((uint64_t)1 << 32) + BLOCK, 0), 0);
  EXPECT_FAILS(kerna_function_get_occupancy(kernel("basic", "reverse"), 0, 0, &(uint32_t){0}),
               KERNA_ERROR_VALUE, "block");
}

CHILD(print_from_a_kernel) {
  open_tested_device();
  setvbuf(stdout, NULL, _IOFBF, 0);  // As in any program whose output goes to a file.
  kerna_stream stream = new_stream();
  for (int number = 1; number <= 2; ++number) {
    ASSERT_OK(kerna_launch(kernel("basic", "say"),
                           CONFIG(.grid = {1}, .block = {1}, .stream = stream),
                           ARGS(kerna_arg_int(number), kerna_arg_float(2.5))));
    ASSERT_OK(number == 1 ? kerna_stream_synchronize(stream)
                          : kerna_stream_synchronize_for(stream, 60000 * MILLISECOND));
    dprintf(STDOUT_FILENO, "waited\n");
  }
}

TEST(what_a_kernel_prints_is_out_when_its_stream_has_been_waited_for) {
  const struct outcome outcome = run_child("print_from_a_kernel", NULL);
  EXPECT_CLEAN(outcome);
  assert_string_equal(outcome.out,
                      "the kernel says 1 and 2.50\nwaited\nthe kernel says 2 and 2.50\nwaited\n");
}

TEST_ONCE(ranges_nest_and_one_too_many_cannot_be_closed) {
  ASSERT_OK(kerna_range_push("outer"));
  ASSERT_OK(kerna_range_push("données"));
  ASSERT_OK(kerna_range_pop());
  ASSERT_OK(kerna_range_pop());
  EXPECT_FAILS(kerna_range_pop(), KERNA_ERROR_STATE, "range");
}
