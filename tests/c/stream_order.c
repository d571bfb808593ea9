// Two uses of the same bytes keep the order of their calls; waits, timeouts and events.
#include <string.h>
#include <time.h>

#include "raw_driver.h"

// Ways to use an array on a stream. Each sets `to` from `from`, which holds one value throughout.
static void by_kernel(kerna_array to, kerna_array from, kerna_stream stream) {
  offset(from, to, 0, stream);
}

static void by_copy(kerna_array to, kerna_array from, kerna_stream stream) {
  ASSERT_OK(kerna_array_copy(to, from, stream));
}

static void by_reversed_copy(kerna_array to, kerna_array from, kerna_stream stream) {
  by_copy(sliced(to, 0, BLOCK - 1, BLOCK, -1), from, stream);
}

static void by_graph(kerna_array to, kerna_array from, kerna_stream stream) {
  kerna_stream recorder = new_stream();
  ASSERT_OK(kerna_graph_begin(recorder));
  by_kernel(to, from, recorder);
  ASSERT_OK(kerna_graph_launch(ended_graph(recorder), stream));
}

static void by_host(kerna_array to, kerna_array from, kerna_stream stream) {
  int32_t host[BLOCK];
  ASSERT_OK(kerna_array_read(from, host, NULL, stream, KERNA_FOREVER));
  ASSERT_OK(kerna_array_write(to, host, NULL, stream, KERNA_FOREVER));
}

TEST(reads_and_writes_on_different_streams_keep_the_order_of_their_calls) {
  void (*const ways[])(kerna_array, kerna_array, kerna_stream) = {
      by_kernel, by_copy, by_reversed_copy, by_graph, by_host};
  for (size_t first = 0; first + 1 < COUNT(ways); ++first) {
    for (size_t second = 0; second < COUNT(ways); ++second) {
      const char* hazards[] = {"read after write", "write after read", "write after write"};
      // Every pair of ways meets one hazard, and every way meets each.
      const size_t hazard = (first + second) % COUNT(hazards);
      in_case("%s, way %zu then %zu", hazards[hazard], first, second);
      kerna_array a = new_ints(BLOCK, 1), b = new_ints(BLOCK, 2), c = new_ints(BLOCK, 3);
      kerna_stream slow = new_stream(), fast = new_stream();
      delay(slow);
      ways[first](b, a, slow);
      ways[second](hazard == 0 ? c : hazard == 1 ? a : b, hazard == 0 ? b : c, fast);
      EXPECT_ALL(a, hazard == 1 ? 3 : 1);
      EXPECT_ALL(b, hazard == 2 ? 3 : 1);
      EXPECT_ALL(c, hazard == 0 ? 1 : 3);
      end_owned();
    }
  }
}

TEST(a_download_waits_for_a_slow_kernel_on_another_stream) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_array pinned =
      new_array_with(ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED), KERNA_INT32, SHAPE(BLOCK));
  int32_t* hosts[] = {poisoned(4 * BLOCK), native_of(pinned).host};
  for (int i = 0; i < 2; ++i) {
    slow_store(array, 7 + i, new_stream());
    ASSERT_OK(kerna_array_to_host(array, hosts[i], 4 * BLOCK));
    assert_true(hosts[i][0] == 7 + i && hosts[i][BLOCK - 1] == 7 + i);
  }
}

TEST(big_copies_keep_their_order_too) {
  const int64_t count = 4 * MIB;
  kerna_array array = new_ints(count, 1);
  kerna_array copy = new_ints(count, 0);
  const void* zeros = memset(poisoned(4 * count), 0, 4 * count);
  kerna_stream stream = new_stream();
  delay(stream);
  offset(array, copy, 1, stream);
  ASSERT_OK(kerna_array_upload(array, zeros, 4 * count));
  EXPECT_ALL(copy, 2);
  delay(stream);
  offset(array, copy, 5, stream);
  EXPECT_ALL(copy, 5);
}

TEST(a_write_waits_for_readers_on_many_streams) {
  enum { readers = 12 };
  for (int late = 0; late < readers; late += readers - 1) {
    kerna_array shared = new_ints(BLOCK, 1);
    kerna_array copies[readers];
    for (int i = 0; i < readers; ++i) copies[i] = new_ints(BLOCK, 0);
    for (int i = 0; i < readers; ++i) {
      kerna_stream stream = new_stream();
      if (i == late) delay(stream);
      offset(shared, copies[i], 0, stream);
      ASSERT_OK(kerna_stream_release(stream));
    }
    ASSERT_OK(kerna_array_fill(shared, kerna_arg_int(2), NULL));
    for (int i = 0; i < readers; ++i) EXPECT_ALL(copies[i], 1);
  }
}

TEST(views_that_overlap_keep_their_order_among_many_that_do_not) {
  enum { rows = 40, width = 1024 };
  kerna_array matrix = reshaped(new_ints(rows * width, 0), SHAPE(rows, width));
  kerna_stream streams[] = {new_stream(), new_stream(), new_stream()};
  int32_t expected[rows] = {0};
  for (int step = 0; step < 150; ++step) {
    kerna_stream stream = streams[random_between(0, 2)];
    if (step % 30 == 0) delay(stream);
    const int64_t count = random_between(1, 3);
    const int64_t from = random_between(0, rows / 2 - count) + step % 2 * rows / 2;
    const int64_t to = random_between(0, rows / 2 - count) + (1 - step % 2) * rows / 2;
    offset(sliced(matrix, 0, from, count, 1), sliced(matrix, 0, to, count, 1), step, stream);
    for (int64_t i = 0; i < count; ++i) expected[to + i] = expected[from + i] + step;
  }
  for (int row = 0; row < rows; ++row) EXPECT_ALL(selected(matrix, 0, row), expected[row]);
}

TEST(every_wait_times_out_while_work_is_pending_and_may_be_repeated) {
  kerna_array array = new_ints(BLOCK, 1);
  kerna_stream stream = new_stream();
  int32_t* host = poisoned(4 * BLOCK);
  offset(array, array, 1, stream);
  struct gate* gate = close_gate(stream);
  offset(array, array, 1, stream);
  kerna_event event = recorded_event(stream);
  for (int64_t timeout = 0; timeout <= 2 * MILLISECOND; timeout += 2 * MILLISECOND) {
    EXPECT_FAILS(kerna_stream_synchronize_for(stream, timeout), KERNA_ERROR_TIMEOUT);
    EXPECT_FAILS(kerna_context_synchronize_for(tested.context, timeout), KERNA_ERROR_TIMEOUT);
    EXPECT_FAILS(kerna_event_synchronize_for(event, timeout), KERNA_ERROR_TIMEOUT);
    EXPECT_FAILS(kerna_array_synchronize_for(array, timeout), KERNA_ERROR_TIMEOUT);
    EXPECT_FAILS(kerna_array_read(array, host, NULL, NULL, timeout), KERNA_ERROR_TIMEOUT);
    EXPECT_FAILS(kerna_array_write(array, host, NULL, stream, timeout), KERNA_ERROR_TIMEOUT);
  }
  OPEN_GATE(gate);
  while (kerna_event_synchronize_for(event, 0) == KERNA_ERROR_TIMEOUT) {
  }
  EXPECT_OK(kerna_stream_synchronize_for(stream, INT64_MAX));
  EXPECT_OK(kerna_context_synchronize_for(tested.context, KERNA_FOREVER));
  EXPECT_OK(kerna_array_synchronize_for(array, 1000 * MILLISECOND));
  EXPECT_BYTES(host, poisoned(4 * BLOCK), 4 * BLOCK);
  EXPECT_ALL(array, 3);
}

TEST(polling_alone_brings_work_to_its_end) {
  kerna_array array = new_ints(BLOCK, 1);
  kerna_stream stream = new_stream();
#define POLL(call)                                         \
  do {                                                     \
    offset(array, array, 1, stream);                       \
    kerna_status status = KERNA_ERROR_TIMEOUT;             \
    while (status == KERNA_ERROR_TIMEOUT) status = (call); \
    ASSERT_OK(status);                                     \
  } while (0)
  POLL(kerna_stream_synchronize_for(stream, 0));
  POLL(kerna_context_synchronize_for(tested.context, 0));
  POLL(kerna_array_synchronize_for(array, 0));
  int32_t host[BLOCK] = {0};
  POLL(kerna_array_read(array, host, NULL, NULL, 0));
  EXPECT_EQUAL(host[0], 5);
}

TEST(a_context_waits_for_the_work_of_a_stream_that_is_released) {
  kerna_array array = new_ints(BLOCK, 1);
  kerna_stream stream = new_stream();
  struct gate* gate = close_gate(stream);
  offset(array, array, 1, stream);
  ASSERT_OK(kerna_stream_release(stream));
  ASSERT_OK(kerna_array_release(array));
  EXPECT_FAILS(kerna_context_synchronize_for(tested.context, MILLISECOND), KERNA_ERROR_TIMEOUT);
  EXPECT_OK(kerna_context_synchronize_for(new_context(), 1000 * MILLISECOND));
  OPEN_GATE(gate);
}

TEST(streams_that_only_read_an_array_or_write_apart_do_not_wait_for_each_other) {
  if (!tested.info.is_cpu) skip_because("a GPU may put two streams in one hardware queue");
  kerna_array in = new_ints(1024, 1);
  kerna_array out = new_ints(2048, 0);
  kerna_stream held = new_stream(), running = new_stream();
  struct gate* gate = close_gate(held);
  offset(in, sliced(out, 0, 0, 1024, 1), 1, held);
  offset(in, sliced(out, 0, 1024, 1024, 1), 1, running);
  ASSERT_OK(kerna_stream_synchronize(running));
  OPEN_GATE(gate);
  EXPECT_ALL(out, 2);
}

TEST(a_stream_can_wait_for_another_or_for_an_event) {
  kerna_stream first = new_stream(), second = new_stream(), third = new_stream();
  struct gate* gate = close_gate(first);
  kerna_event event = recorded_event(first);
  ASSERT_OK(kerna_stream_wait_stream(second, first));
  ASSERT_OK(kerna_stream_wait_event(third, event));
  ASSERT_OK(kerna_event_release(event));
  ASSERT_OK(kerna_stream_wait_stream(first, first));
  EXPECT_FAILS(kerna_stream_synchronize_for(second, 5 * MILLISECOND), KERNA_ERROR_TIMEOUT);
  EXPECT_FAILS(kerna_stream_synchronize_for(third, 5 * MILLISECOND), KERNA_ERROR_TIMEOUT);
  OPEN_GATE(gate);
  EXPECT_OK(kerna_stream_synchronize(second));
  EXPECT_OK(kerna_stream_synchronize(third));
}

TEST(an_event_covers_only_the_work_before_it) {
  kerna_stream stream = new_stream();
  kerna_event before = recorded_event(stream);
  ASSERT_OK(kerna_stream_synchronize_for(stream, 1000 * MILLISECOND));
  struct gate* gate = close_gate(stream);
  EXPECT_OK(kerna_event_synchronize(before));
  OPEN_GATE(gate);
}

static double elapsed(kerna_event start, kerna_event end) {
  double seconds = -1;
  ASSERT_OK(kerna_event_elapsed(start, end, &seconds));
  return seconds;
}

static double host_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// These bounds hold at any speed: they check the unit and the sign.
TEST(events_measure_seconds_on_one_stream_and_across_two) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream first = new_stream(), second = new_stream();
  const double began = host_seconds();
  kerna_event start = recorded_event(first);
  slow_store(array, 1, first);
  kerna_event middle = recorded_event(first);
  slow_store(array, 2, second);
  kerna_event end = recorded_event(second);
  const double whole = elapsed(start, end);
  const double on_host = host_seconds() - began;
  const double part = elapsed(start, middle);
  EXPECT(0.001 < part && part < whole && whole < 1.01 * on_host, "%g, %g and %g", part, whole,
         on_host);
  EXPECT(elapsed(end, start) < 0, "backwards it is %g", elapsed(end, start));
  EXPECT(elapsed(end, end) == 0, "from an event to itself is %g", elapsed(end, end));
}

TEST(what_a_kernel_writes_past_an_unchecked_view_keeps_its_order) {
  kerna_array in = new_ints(BLOCK, 1);
  kerna_array out = new_ints(BLOCK, 0);
  kerna_stream stream = new_stream();
  offset(in, out, -1, stream);  // so that compiling does not outlast the delay
  ASSERT_OK(kerna_stream_synchronize(stream));
  delay(stream);
  ASSERT_OK(kerna_launch(kernel("basic", "offset"),
                         CONFIG(.grid = {1}, .block = {BLOCK}, .stream = stream),
                         ARGS(kerna_arg_array(in), kerna_arg_unchecked(sliced(out, 0, 0, 1, 1)),
                              kerna_arg_int(1), kerna_arg_int(BLOCK))));
  EXPECT_ALL(sliced(out, 0, 1, BLOCK - 1, 1), 2);
}

// On an OpenCL GPU each view is a sub-buffer, and Kerna keeps only some hundreds of those.
TEST(any_number_of_views_may_overlap_while_their_launches_are_pending) {
  const int64_t step = 1024, windows = 700;
  kerna_array whole = new_ints((windows + 1) * step, 0);
  const kerna_stream streams[] = {new_stream(), new_stream()};
  for (int64_t i = 0; i < windows; ++i) {
    kerna_array window = sliced(whole, 0, i * step, 2 * step, 1);
    offset(window, window, 1, streams[i / 100 % 2]);
  }
  EXPECT_ALL(sliced(whole, 0, 0, step, 1), 1);
  EXPECT_ALL(sliced(whole, 0, step, (windows - 1) * step, 1), 2);
  EXPECT_ALL(sliced(whole, 0, windows * step, step, 1), 1);
}
