// The shape of a launch: grids, blocks, numbers of threads and shared memory.
#include <dlfcn.h>
#include <string.h>

#include "fixtures.h"

TEST(the_vector_add_gives_the_right_sum) {
  enum { count = 1000 * BLOCK };
  const float* a = random_floats(count);
  const float* b = random_floats(count);
  float* expected = poisoned(4 * count);
  for (int i = 0; i < count; ++i) expected[i] = a[i] + b[i];
  kerna_array sum = new_array(KERNA_FLOAT32, SHAPE(count));
  ASSERT_OK(kerna_launch(
      function_in(new_module(vadd_path()), "vadd"),
      CONFIG(.grid = {count / BLOCK}, .block = {BLOCK}),
      ARGS(kerna_arg_array(uploaded(a, KERNA_FLOAT32, SHAPE(count))),
           kerna_arg_array(uploaded(b, KERNA_FLOAT32, SHAPE(count))), kerna_arg_array(sum))));
  EXPECT_BYTES(downloaded(sum), expected, 4 * count);
}

// What the threads of the last `locate` reported.
static struct { int32_t grid[3], block[3], threads; } ran;

typedef kerna_status launcher(kerna_function, const kerna_launch_config*, const kerna_arg*,
                              uint32_t);

static kerna_status locate(launcher* launch, const kerna_launch_config* config, kerna_array ids) {
  kerna_array sizes = new_ints(7, 0);
  const kerna_status status =
      launch(kernel("basic", "locate"), config,
             ARGS(kerna_arg_array(sizes), ids ? kerna_arg_array(ids) : kerna_arg_null()));
  memcpy(&ran, downloaded(sizes), sizeof ran);
  return status;
}

TEST(grid_and_block_mean_the_same_on_every_device_in_one_to_three_dimensions) {
  const kerna_launch_config configs[] = {
      *CONFIG(.grid = {5}, .block = {BLOCK}),
      *CONFIG(.ndim = 2, .grid = {3, 5}, .block = {4, 2}),
      *CONFIG(.ndim = 3, .grid = {2, 3, 4}, .block = {5, 3, 2}),
  };
  for (size_t c = 0; c < COUNT(configs); ++c) {
    in_case("%zu dimensions", c + 1);
    int32_t grid[3], block[3], count = 1;
    for (size_t axis = 0; axis < 3; ++axis) {
      grid[axis] = axis <= c ? (int32_t)configs[c].grid[axis] : 1;
      block[axis] = axis <= c ? (int32_t)configs[c].block[axis] : 1;
      count *= grid[axis] * block[axis];
    }
    int32_t(*expected)[6] = poisoned(count * sizeof *expected);
    for (int32_t i = 0; i < count; ++i) {
      for (int32_t axis = 0, rest = i; axis < 3; ++axis) {
        expected[i][3 + axis] = rest % block[axis], rest /= block[axis];
        expected[i][axis] = rest % grid[axis], rest /= grid[axis];
      }
    }
    kerna_array ids = new_array(KERNA_INT32, SHAPE(count, 6));
    ASSERT_OK(locate(kerna_launch, &configs[c], ids));
    EXPECT_BYTES(ran.grid, grid, sizeof grid);
    EXPECT_BYTES(ran.block, block, sizeof block);
    EXPECT_EQUAL(ran.threads, count);
    EXPECT_BYTES(downloaded(ids), expected, count * sizeof *expected);
  }
}

TEST(an_empty_grid_does_nothing_but_is_still_checked) {
  launcher* launchers[] = {kerna_launch, kerna_launch_threads};
  for (size_t i = 0; i < COUNT(launchers); ++i) {
    EXPECT_OK(locate(launchers[i], CONFIG(.grid = {0}, .block = {BLOCK}), NULL));
    EXPECT_EQUAL(ran.threads, 0);
    EXPECT_OK(locate(launchers[i], CONFIG(.ndim = 3, .grid = {8, 0, 2}, .block = {4, 2, 1}), NULL));
    EXPECT_EQUAL(ran.threads, 0);
    EXPECT_FAILS(locate(launchers[i], CONFIG(.grid = {0}, .block = {BLOCK}),
                        new_array(KERNA_FLOAT32, SHAPE(0))),
                 KERNA_ERROR_TYPE, "float32");
  }
  EXPECT_OK(locate(kerna_launch_threads, CONFIG(.grid = {0}), new_array(KERNA_INT32, SHAPE(3, 0))));
  EXPECT_EQUAL(ran.threads, 0);
}

#define REFUSED(launch, config, ...)                                           \
  (EXPECT_FAILS(locate(launch, config, NULL), KERNA_ERROR_VALUE, __VA_ARGS__), \
   EXPECT_EQUAL(ran.threads, 0))

TEST(a_grid_or_block_over_the_limit_is_refused_with_the_limit) {
  const uint64_t most = function_info_of(kernel("basic", "locate")).max_block_threads;
  REFUSED(kerna_launch, CONFIG(.grid = {1}, .block = {most + 1}), "locate", "block",
          formatted("%lu", most + 1));
  REFUSED(kerna_launch, CONFIG(.ndim = 2, .grid = {1, 1}, .block = {most, 2}), "block",
          formatted("%lu", most));
  REFUSED(kerna_launch, CONFIG(.grid = {1}, .block = {0}), "block");
  REFUSED(kerna_launch, CONFIG(.ndim = 2, .grid = {1, 1}, .block = {4, 0}), "block");
  REFUSED(kerna_launch, CONFIG(.ndim = 4, .grid = {1, 1, 1}, .block = {1, 1, 1}), "dimension", "4");
  REFUSED(kerna_launch, CONFIG(.grid = {2, 2}, .block = {BLOCK}), "ndim");
  REFUSED(kerna_launch, CONFIG(.ndim = 2, .grid = {2, 2}, .block = {2, 2, 2}), "ndim");
  for (int axis = 0; axis < 3; ++axis) {
    in_case("axis %d", axis);
    kerna_launch_config config = *CONFIG(.ndim = 3, .grid = {1, 1, 1}, .block = {1, 1, 1});
    config.block[axis] = tested.info.max_block[axis] + 1;
    REFUSED(kerna_launch, &config, "block");
    config.block[axis] = 1;
    config.grid[axis] = tested.info.max_grid[axis] + 1;
    REFUSED(kerna_launch, &config, "grid", formatted("%lu", tested.info.max_grid[axis]));
  }
}

TEST(sizes_that_would_wrap_round_are_refused) {
  const uint64_t two_to_32 = (uint64_t)1 << 32;
  REFUSED(kerna_launch, CONFIG(.grid = {1}, .block = {two_to_32 + 1}), "block");
  REFUSED(kerna_launch, CONFIG(.ndim = 2, .grid = {1, 1}, .block = {two_to_32, two_to_32}),
          "block");
  REFUSED(kerna_launch, CONFIG(.grid = {(uint64_t)1 << 58}, .block = {BLOCK}), "grid");
  REFUSED(kerna_launch, CONFIG(.grid = {UINT64_MAX}, .block = {1}), "grid");
  REFUSED(kerna_launch_threads, CONFIG(.grid = {UINT64_MAX}, .may_overshoot = 1), "grid|threads");
  REFUSED(kerna_launch_threads, CONFIG(.grid = {UINT64_MAX}, .block = {BLOCK}, .may_overshoot = 1),
          "grid|threads");
}

TEST(a_kernels_own_limit_on_its_block_is_checked) {
  need_cuda();
  kerna_function function = kernel("basic", "at_most_128_threads");
  const kerna_arg out = kerna_arg_array(new_ints(1, 0));
  EXPECT_EQUAL(function_info_of(function).max_block_threads, 128);
  EXPECT_FAILS(kerna_launch(function, CONFIG(.grid = {1}, .block = {256}), ARGS(out)),
               KERNA_ERROR_VALUE, "256", "128");
  EXPECT_OK(kerna_launch_threads(function, CONFIG(.grid = {4096}), ARGS(out)));
}

TEST(a_block_that_the_kernel_requires_is_checked_and_picked) {
  need_opencl();
  kerna_function function = kernel("basic", "eight_by_two");
  kerna_array threads = new_ints(1, 0);
  const kerna_arg out = kerna_arg_array(threads);
  EXPECT_FAILS(kerna_launch(function, CONFIG(.grid = {1}, .block = {16}), ARGS(out)),
               KERNA_ERROR_VALUE, "8x2");
  EXPECT_FAILS(kerna_launch_threads(function, CONFIG(.grid = {16}), ARGS(out)), KERNA_ERROR_VALUE,
               "8x2");
  EXPECT_OK(kerna_launch_threads(function, CONFIG(.ndim = 2, .grid = {24, 6}), ARGS(out)));
  EXPECT_ALL(threads, 24 * 6);
}

TEST(a_launch_by_threads_runs_exactly_that_many) {
  const kerna_launch_config configs[] = {
      *CONFIG(.grid = {10007}),  // A prime.
      *CONFIG(.grid = {1000 * BLOCK}),
      *CONFIG(.grid = {3 * BLOCK}, .block = {BLOCK}),
      *CONFIG(.ndim = 3, .grid = {10, 7, 130}),
  };
  for (size_t c = 0; c < COUNT(configs); ++c) {
    in_case("case %zu", c);
    ASSERT_OK(locate(kerna_launch_threads, &configs[c], NULL));
    uint64_t count = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const uint64_t wanted = configs[c].grid[axis] ? configs[c].grid[axis] : 1;
      EXPECT_EQUAL(ran.grid[axis] * ran.block[axis], wanted);
      count *= wanted;
    }
    EXPECT_EQUAL(ran.threads, count);
    if (c == 1) EXPECT(ran.block[0] >= 32, "it picked a block of %d", ran.block[0]);
  }
  REFUSED(kerna_launch_threads, CONFIG(.grid = {100}, .block = {BLOCK}), "100", "64", "overshoot");
}

TEST(a_launch_that_may_overshoot_rounds_up_to_whole_blocks) {
  ASSERT_OK(locate(kerna_launch_threads,
                   CONFIG(.grid = {100}, .block = {BLOCK}, .may_overshoot = 1), NULL));
  EXPECT_EQUAL(ran.threads, 2 * BLOCK);
  ASSERT_OK(locate(kerna_launch_threads, CONFIG(.grid = {10007}, .may_overshoot = 1), NULL));
  assert_in_range(ran.block[0], 32, tested.info.max_block_threads);
  assert_in_range(ran.threads, 10007, 10007 + ran.block[0] - 1);
}

static void expect_reversed(kerna_array out, const int32_t* in, int64_t count) {
  int32_t* expected = poisoned(4 * count);
  for (int64_t i = 0; i < count; ++i) expected[i] = in[count - 1 - i];
  EXPECT_BYTES(downloaded(out), expected, 4 * count);
}

// On OpenCL, `as_argument` gives the size as the last argument and not as shared_bytes.
static kerna_status reverse(int64_t count, uint64_t shared_bytes, bool as_argument) {
  const int32_t* in = random_bytes(4 * count);
  kerna_array out = new_array(KERNA_INT32, SHAPE(count));
  const kerna_arg args[] = {kerna_arg_array(uploaded(in, KERNA_INT32, SHAPE(count))),
                            kerna_arg_array(out), kerna_arg_int(count),
                            kerna_arg_local(shared_bytes)};
  const kerna_status status = kerna_launch(
      kernel("basic", "reverse"),
      CONFIG(.grid = {1}, .block = {BLOCK}, .shared_bytes = as_argument ? 0 : shared_bytes), args,
      as_argument ? 4 : 3);
  if (status == KERNA_OK) expect_reversed(out, in, count);
  return status;
}

TEST(dynamic_shared_memory_works_up_to_the_limit_and_is_refused_past_it) {
  const uint64_t most = function_info_of(kernel("basic", "reverse")).max_dynamic_shared_bytes;
  assert_in_range(most, tested.info.max_shared_bytes - 1024, tested.info.max_shared_bytes);
  // Down again at the end, since on CUDA a size past 48 KiB changes the kernel's setting.
  const uint64_t sizes[] = {4, 1000, 48 * 1024 + 4, most, 64 * 1024, 1000};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    in_case("%lu bytes", sizes[i]);
    if (sizes[i] <= most) EXPECT_OK(reverse((int64_t)sizes[i] / 4, sizes[i], false));
  }
  EXPECT_FAILS(reverse(1, most + 1, false), KERNA_ERROR_VALUE, "reverse", "shared",
               formatted("%lu", most));
  EXPECT_FAILS(reverse(1, ((uint64_t)1 << 32) + 4, false), KERNA_ERROR_VALUE, "shared");
  EXPECT_FAILS(reverse(1, UINT64_MAX, false), KERNA_ERROR_VALUE, "shared");
}

TEST(static_shared_memory_counts_against_the_limit) {
  kerna_function function = kernel_with_static_shared_memory();
  const int32_t* in = random_bytes(4096);
  kerna_array out = new_array(KERNA_INT32, SHAPE(1024));
  const kerna_arg args[] = {kerna_arg_array(uploaded(in, KERNA_INT32, SHAPE(1024))),
                            kerna_arg_array(out)};
  ASSERT_OK(kerna_launch(function, CONFIG(.grid = {1}, .block = {BLOCK}), args, 2));
  expect_reversed(out, in, 1024);
  EXPECT_FAILS(kerna_launch(function,
                            CONFIG(.grid = {1}, .block = {BLOCK},
                                   .shared_bytes = tested.info.max_shared_bytes),
                            args, 2),
               KERNA_ERROR_VALUE, "shared");
}

TEST(each_local_parameter_takes_its_own_size) {
  need_opencl();
  EXPECT_OK(reverse(300, 1200, true));
  EXPECT_FAILS(reverse(1, 0, true), KERNA_ERROR_VALUE, "tile");
  EXPECT_FAILS(reverse(1, 0, false), KERNA_ERROR_TYPE, "local");

  kerna_function function = kernel("basic", "swap_halves");
  const int32_t* in = random_bytes(8 * BLOCK);
  kerna_array data = uploaded(in, KERNA_INT32, SHAPE(2 * BLOCK));
  const kerna_arg array = kerna_arg_array(data);
  const kerna_arg tile = kerna_arg_local(4 * BLOCK);
  const kerna_arg over_half = kerna_arg_local(tested.info.max_shared_bytes / 2 + 4);
  const kerna_arg wrapping = kerna_arg_local((uint64_t)1 << 63);
  const kerna_launch_config* config = CONFIG(.grid = {1}, .block = {BLOCK});
  const kerna_launch_config* shared = CONFIG(.grid = {1}, .block = {BLOCK}, .shared_bytes = 1024);
  EXPECT_FAILS(kerna_launch(function, config, ARGS(over_half, array, over_half)), KERNA_ERROR_VALUE,
               "shared|local");
  EXPECT_FAILS(kerna_launch(function, config, ARGS(wrapping, array, wrapping)), KERNA_ERROR_VALUE,
               "shared|local");
  EXPECT_FAILS(kerna_launch(function, config, ARGS(array, array, tile)), KERNA_ERROR_TYPE, "low",
               "local");
  EXPECT_FAILS(kerna_launch(function, shared, ARGS(array)), KERNA_ERROR_TYPE, "3");
  ASSERT_OK(kerna_launch(function, config, ARGS(tile, array, tile)));
  expect_reversed(data, in, 2 * BLOCK);
}

TEST(an_array_with_no_elements_may_be_an_argument) {
  const kerna_arg nothing = kerna_arg_array(new_array(KERNA_INT32, SHAPE(3, 0)));
  ASSERT_OK(kerna_launch(kernel("basic", "offset"), CONFIG(.grid = {1}, .block = {BLOCK}),
                         ARGS(nothing, nothing, kerna_arg_int(1), kerna_arg_int(0))));
  ASSERT_OK(kerna_context_synchronize(tested.context));
}

#ifndef __SANITIZE_ADDRESS__
static __thread int news_on_this_thread;

// C++'s operator new(size_t). The program's own definition comes before the runtime's.
void* _Znwm(size_t bytes) {
  static __thread void* (*next)(size_t);
  if (!next) next = (void* (*)(size_t))dlsym(RTLD_NEXT, "_Znwm");
  ++news_on_this_thread;
  return next(bytes);
}

TEST(a_launch_allocates_nothing) {
  int before = news_on_this_thread;
  kerna_stream streams[] = {NULL, new_stream()};
  ASSERT(news_on_this_thread > before, "this test cannot see Kerna's allocations");
  kerna_function function = kernel("basic", "offset");
  for (size_t i = 0; i < COUNT(streams); ++i) {
    kerna_array in = new_ints(BLOCK, 1);
    kerna_array out = new_ints(BLOCK, 0);
    // The first launch may allocate, and on CUDA so does each of a stream's few chains.
    for (int tries = tested.is_cuda ? 8 : 2; tries > 0; --tries) {
      before = news_on_this_thread;
      for (int round = 1; round <= 500; ++round)
        ASSERT_OK(launch_offset(function, in, out, round, streams[i]));
      if (news_on_this_thread == before) break;
    }
    EXPECT_EQUAL(news_on_this_thread - before, 0);
    EXPECT_ALL(out, 501);
  }
}
#else
TEST_ONCE(a_launch_allocates_nothing) { skip_because("the sanitizer has its own operator new"); }
#endif
