// The levels of checks, and the bugs that are caught at any level.
#include <string.h>
#include <time.h>

#include "running.h"

static const int32_t zeros[100];

static kerna_status touch(kerna_module module, kerna_arg data, kerna_arg others, int what,
                          int index) {
  LAUNCH(module, "touch", 4, 8, data, others, kerna_arg_int(what), kerna_arg_int(index));
  return kerna_context_synchronize(tested.context);
}

TEST(a_bad_access_is_an_error_that_says_where_and_the_device_goes_on) {
  require_cpu();
  const struct {
    int what, good, bad;
    const char *access, *where, *line;
  } cases[] = {
      {0, 9, 10, "writes 4 bytes out of bounds", "offset 40 of argument 1 (data)", "bugs.cu:10"},
      {0, 0, -1, "writes 4 bytes out of bounds", "offset -4 of argument 1 (data)", "bugs.cu:10"},
      {1, 4, 2, "reads 4 bytes misaligned", "offset 2 of argument 1", "bugs.cu:11"},
      {2, 9, 10, "atomically updates 4 bytes", "which has 40 bytes", "bugs.cu:12"},
      {3, 7, 8, "writes 4 bytes out of bounds", "offset 32 of the shared variable", "bugs.cu:13"},
      {4, 5, 500, "writes 4 bytes out of bounds", "local memory", "bugs.cu:14"},
      {5, 3, 4, "writes 4 bytes out of bounds", "offset 16 of the variable table", "bugs.cu:15"},
  };
  for (int is_debug = 0; is_debug < 2; ++is_debug) {
    const kerna_module module = load_module(KERNELS "bugs.cu", true, is_debug ? "-G" : NULL);
    const kerna_arg data = kerna_arg_array(upload_ints(zeros, 10));
    for (size_t i = 0; i < COUNT(cases); ++i) {
      in_case("%s%s", cases[i].where, is_debug ? " with -G" : "");
      EXPECT_FAILS(touch(module, data, kerna_arg_null(), cases[i].what, cases[i].bad),
                   KERNA_ERROR_STOPPED, "touch(", "thread (5, 0, 0) of block (2, 0, 0)",
                   cases[i].access, cases[i].where, cases[i].line);
      EXPECT_OK(touch(module, data, kerna_arg_null(), cases[i].what, cases[i].good));
    }
    EXPECT_FAILS(touch(module, data, kerna_arg_null(), 6, 0), KERNA_ERROR_STOPPED,
                 "argument 2 (others)", "null");
  }
}

TEST(a_view_has_bounds_of_its_own_and_what_lies_past_them_is_not_written) {
  require_cpu();
  const kerna_module module = load_module(KERNELS "bugs.cu", true, NULL);
  const kerna_array whole = upload_ints(zeros, 100);
  kerna_array view;
  ASSERT_OK(kerna_array_slice(whole, 0, 10, 20, 1, &view));
  LAUNCH(module, "touch", 4, 8, kerna_arg_array(own_array(view)), kerna_arg_null(),
         kerna_arg_int(0), kerna_arg_int(20));
  EXPECT_FAILS(kerna_array_to_host(whole, poisoned(400), 400), KERNA_ERROR_STOPPED, "offset 80");
  EXPECT_BYTES(download_ints(whole, 100), zeros, sizeof zeros);
}

TEST(an_overrun_that_lands_in_another_argument_or_variable_is_caught) {
  require_cpu();
  for (int is_debug = 0; is_debug < 2; ++is_debug) {
    const kerna_module module = load_module(KERNELS "bugs.cu", true, is_debug ? "-G" : NULL);
    const kerna_array whole = upload_ints(zeros, 100);
    kerna_array first, second;
    ASSERT_OK(kerna_array_slice(whole, 0, 0, 10, 1, &first));
    ASSERT_OK(kerna_array_slice(whole, 0, 10, 90, 1, &second));
    const kerna_arg data = kerna_arg_array(own_array(first));
    const kerna_arg others = kerna_arg_unchecked(own_array(second));
    EXPECT_FAILS(touch(module, data, others, 0, 30), KERNA_ERROR_STOPPED,
                 "offset 120 of argument 1");
    EXPECT_FAILS(touch(module, data, others, 7, -1), KERNA_ERROR_STOPPED,
                 "offset -4 of the shared variable rest");
    EXPECT_BYTES(download_ints(whole, 100), zeros, sizeof zeros);
  }
}

TEST(an_array_that_is_reached_through_a_table_of_pointers_is_in_bounds) {
  require_cpu();
  const kerna_module module = load_module(KERNELS "bugs.cu", true, NULL);
  const kerna_array target = upload_ints(zeros, 10);
  kerna_native_memory info = {.struct_size = sizeof info};
  ASSERT_OK(kerna_array_get_native(target, &info));
  int32_t address[2];
  memcpy(address, &info.address, sizeof address);
  const kerna_arg others = kerna_arg_unchecked(upload_ints(address, 2));
  EXPECT_OK(touch(module, kerna_arg_null(), others, 6, 9));
  EXPECT_EQUAL(download_ints(target, 10)[9], 1);
}

CHILD(overrun_with_no_option) {
  open_tested_device();
  const kerna_module module = load_module(KERNELS "bugs.cu", false, NULL);
  kerna_array view;
  ASSERT_OK(kerna_array_slice(upload_ints(zeros, 100), 0, 0, 10, 1, &view));
  EXPECT_FAILS(touch(module, kerna_arg_array(own_array(view)), kerna_arg_null(), 0, 10),
               KERNA_ERROR_STOPPED, "out of bounds");
}

TEST(the_environment_holds_a_pointer_to_its_view) {
  require_cpu();
  load_module(KERNELS "bugs.cu", false, NULL);
  EXPECT_CLEAN(run_child("overrun_with_no_option", LIST("KERNA_CHECK=1")));
}

static kerna_module load_at_level(kerna_check level) {
  const char* const source =
      ".version 7.0\n.target sm_75\n.address_size 64\n"
      ".entry count(.param .u64 data) {\n"
      "  .reg .b64 at;\n  .reg .b32 n;\n"
      "  ld.param.u64 at, [data];\n"
      "  ld.global.u32 n, [at];\n  add.u32 n, n, 1;\n  st.global.u32 [at], n;\n"
      "}\n";
  const kerna_module_options options = {
      .struct_size = sizeof options, .format = KERNA_FORMAT_PTX, .check_level = level};
  kerna_module module;
  const kerna_status status =
      kerna_module_compile(tested.context, source, strlen(source), &options, &module);
  if (status == KERNA_ERROR_UNSUPPORTED) skip_because("the level \"all\" takes PoCL on x86-64");
  ASSERT_OK(status);
  return own_module(module);
}

static kerna_status count(kerna_module module, uint64_t threads, kerna_array counter) {
  LAUNCH(module, "count", 1, threads, kerna_arg_array(counter));
  return kerna_context_synchronize(tested.context);
}

TEST(only_the_level_all_finds_races_and_unwritten_reads) {
  require_cpu();
  const kerna_module all = load_at_level(KERNA_CHECK_ALL);
  EXPECT_FAILS(count(all, 2, upload_ints(zeros, 1)), KERNA_ERROR_STOPPED, "data race",
               "thread (0, 0, 0)", "thread (1, 0, 0)");
  kerna_array counter;
  ASSERT_OK(kerna_array_empty(tested.context, KERNA_INT32, 1, (int64_t[]){1}, NULL, &counter));
  EXPECT_FAILS(count(all, 1, own_array(counter)), KERNA_ERROR_STOPPED, "uninitialised");
  ASSERT_OK(kerna_array_write(counter, (int32_t[]){41}, NULL, NULL, KERNA_FOREVER));
  EXPECT_OK(count(all, 1, counter));
  EXPECT_EQUAL(download_ints(counter, 1)[0], 42);
  EXPECT_OK(count(load_at_level(KERNA_CHECK_BOUNDS), 2, counter));
}

TEST(asking_for_checks_that_cannot_be_made_is_refused) {
  const kerna_module_options options = {.struct_size = sizeof options, .check = 1};
  kerna_module module;
  EXPECT_FAILS(kerna_module_load(tested.context, tested.is_cuda ? "ptx/vadd.ptx" : "ptx/vadd.cl",
                                 &options, &module),
               KERNA_ERROR_UNSUPPORTED, "checking mode", "Oclgrind");
}

TEST(assertions_traps_deadlocks_and_overflows_are_errors) {
  require_cpu();
  const struct {
    int what, count;
    const char *cause, *detail;
  } cases[] = {
      {0, 40, "assertion `threadIdx.x < count`; at " KERNELS "bugs.cu:24", "thread (40, 0, 0)"},
      {1, 0, "trap", "thread (0, 0, 0)"},
      {2, 0, "can never complete", "shfl.sync"},
      {3, 96, "can never complete", "bar.sync"},
      {4, 1000000, "overflowed its stack", "call"},
      {5, 0, "malloc did not give", "call"},
  };
  const kerna_module module = load_module(KERNELS "bugs.cu", false, NULL);
  const kerna_array data = upload_ints(zeros, 1);
  for (size_t i = 0; i < COUNT(cases); ++i) {
    in_case("%s", cases[i].cause);
    LAUNCH(module, "stop", 50, 64, kerna_arg_array(data), kerna_arg_int(cases[i].what),
           kerna_arg_int(cases[i].count));
    EXPECT_FAILS(kerna_context_synchronize(tested.context), KERNA_ERROR_STOPPED, cases[i].cause,
                 cases[i].detail);
  }
  LAUNCH(module, "stop", 1, 64, kerna_arg_array(data), kerna_arg_int(4), kerna_arg_int(4));
  EXPECT_EQUAL(download_ints(data, 1)[0], 1 + 3 + 9 + 27);
}

TEST(the_global_timer_gives_the_time_of_day_in_nanoseconds) {
  require_cpu();
  const kerna_module module = load_module(KERNELS "bugs.cu", false, NULL);
  const kerna_array data = upload_ints(zeros, 2);
  const time_t before = time(NULL);
  LAUNCH(module, "stop", 1, 1, kerna_arg_array(data), kerna_arg_int(6), kerna_arg_int(0));
  int64_t nanoseconds;
  memcpy(&nanoseconds, download_ints(data, 2), sizeof nanoseconds);
  const time_t seconds = nanoseconds / 1000000000;
  EXPECT(before - 1 <= seconds && seconds <= time(NULL) + 1, "%ld against %ld", seconds, before);
}

TEST(an_event_reports_a_stop_even_after_the_module_is_gone) {
  require_cpu();
  LAUNCH(load_module(KERNELS "bugs.cu", false, NULL), "stop", 1, 1, kerna_arg_null(),
         kerna_arg_int(1), kerna_arg_int(0));
  end_owned();
  kerna_stream stream;
  kerna_event event;
  ASSERT_OK(kerna_context_get_stream(tested.context, &stream));
  ASSERT_OK(kerna_event_record(own_stream(stream), &event));
  EXPECT_FAILS(kerna_event_synchronize(own_event(event)), KERNA_ERROR_STOPPED, "stop(", "trap");
  EXPECT_OK(kerna_event_synchronize(event));
}
