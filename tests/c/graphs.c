// Recording work once and replaying it.
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "raw_driver.h"

static kerna_stream recording(void) {
  kerna_stream stream = new_stream();
  ASSERT_OK(kerna_graph_begin(stream));
  return stream;
}

TEST(recorded_work_runs_at_each_replay_and_not_before) {
  kerna_array total = new_ints(BLOCK, 0);
  kerna_array scratch = new_ints(2 * BLOCK, -1);
  kerna_array evens = sliced(scratch, 0, 0, BLOCK, 2), odds = sliced(scratch, 0, 1, BLOCK, 2);
  kerna_stream stream = recording();
  for (int amount = 1; amount <= 100; ++amount) offset(total, total, amount, stream);
  int32_t value = 9;
  ASSERT_OK(kerna_array_fill(odds, kerna_arg_value(KERNA_INT32, &value, 4), stream));
  value = 0;
  ASSERT_OK(kerna_array_copy(evens, total, stream));
  ASSERT_OK(kerna_array_copy(total, total, stream));
  kerna_graph graph = ended_graph(stream);
  EXPECT_ALL(total, 0);
  EXPECT_ALL(scratch, -1);

  kerna_stream streams[] = {stream, NULL, new_stream(), stream};
  for (size_t i = 0; i < COUNT(streams); ++i) ASSERT_OK(kerna_graph_launch(graph, streams[i]));
  EXPECT_ALL(evens, 4 * 5050);
  EXPECT_ALL(odds, 9);
}

TEST(a_replay_copies_what_pinned_arrays_hold_at_that_time) {
  kerna_array pinned =
      new_array_with(ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED), KERNA_INT32, SHAPE(BLOCK));
  kerna_array device = new_ints(BLOCK, 0);
  int32_t* host = native_of(pinned).host;
  kerna_stream stream = recording();
  ASSERT_OK(kerna_array_copy(device, pinned, stream));
  offset(device, device, 1, stream);
  ASSERT_OK(kerna_array_copy(pinned, device, stream));
  kerna_graph graph = ended_graph(stream);
  for (int round = 0; round < 3; ++round) {
    host[5] = 100 * round;
    ASSERT_OK(kerna_graph_launch(graph, stream));
    ASSERT_OK(kerna_array_synchronize(pinned));
    EXPECT_EQUAL(host[5], 100 * round + 1);
  }
}

TEST(an_overlapping_copy_in_a_graph_keeps_its_own_scratch_memory) {
  kerna_array array = uploaded((int32_t[]){1, 2, 3, 4, 5}, KERNA_INT32, SHAPE(5));
  kerna_stream stream = recording();
  ASSERT_OK(kerna_array_copy(sliced(array, 0, 1, 4, 1), sliced(array, 0, 0, 4, 1), stream));
  kerna_graph graph = ended_graph(stream);
  kerna_array bystander = new_ints(4, 7);
  ASSERT_OK(kerna_graph_launch(graph, NULL));
  ASSERT_OK(kerna_graph_launch(graph, stream));
  EXPECT_BYTES(downloaded(array), ((int32_t[]){1, 1, 1, 2, 3}), 20);
  EXPECT_ALL(bystander, 7);
}

TEST(a_graph_keeps_alive_what_it_uses_until_it_is_released) {
  kerna_array out = new_ints(BLOCK, 0);
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  const uint64_t used = memory_now().used_bytes;
  kerna_array in = new_ints(BLOCK, 4);
  kerna_module module = new_module(kernel_path("basic"));
  kerna_function function = function_in(module, "offset");
  kerna_stream stream = recording();
  ASSERT_OK(launch_offset(function, in, out, 1, stream));
  ASSERT_OK(kerna_array_release(in));
  ASSERT_OK(kerna_function_release(function));
  ASSERT_OK(kerna_module_release(module));
  kerna_graph graph = ended_graph(stream);
  ASSERT_OK(kerna_stream_release(stream));
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  ASSERT_OK(kerna_array_release(new_ints(BLOCK, 9)));

  delay(default_stream());
  ASSERT_OK(kerna_graph_launch(graph, NULL));
  ASSERT_OK(kerna_graph_release(graph));
  ASSERT_OK(kerna_array_release(new_ints(BLOCK, 9)));
  EXPECT_ALL(out, 5);
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  EXPECT_EQUAL(memory_now().used_bytes, used);
}

TEST(what_cannot_be_recorded_is_refused_and_the_recording_goes_on) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream other = new_stream();
  void* host = poisoned(4 * BLOCK);
  kerna_stream stream = recording();
  offset(array, array, 1, stream);
#define NOT_NOW(call) EXPECT_FAILS(call, KERNA_ERROR_STATE, "record")
  NOT_NOW(kerna_stream_synchronize(stream));
  NOT_NOW(kerna_stream_synchronize_for(stream, 0));
  NOT_NOW(kerna_array_read(array, host, NULL, stream, KERNA_FOREVER));
  NOT_NOW(kerna_array_write(array, host, NULL, stream, KERNA_FOREVER));
  NOT_NOW(kerna_event_record(stream, &(kerna_event){NULL}));
  NOT_NOW(kerna_stream_wait_stream(other, stream));
  NOT_NOW(kerna_stream_wait_stream(stream, other));
  NOT_NOW(kerna_stream_wait_event(stream, recorded_event(other)));
  NOT_NOW(kerna_stream_use_array(stream, array));
  NOT_NOW(kerna_graph_begin(stream));
  NOT_NOW(kerna_graph_end(other, &(kerna_graph){NULL}));
  EXPECT_FAILS(launch_offset(kernel("basic", "offset"), new_array(KERNA_FLOAT32, SHAPE(BLOCK)),
                             array, 1, stream),
               KERNA_ERROR_TYPE, "float32");
  offset(array, array, 2, stream);
  ASSERT_OK(kerna_graph_launch(ended_graph(stream), stream));
  offset(array, array, 4, stream);
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT_ALL(array, 7);
}

TEST(other_streams_work_as_ever_while_one_records) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream stream = new_stream();
  delay(stream);
  offset(array, array, 1, stream);
  ASSERT_OK(kerna_graph_begin(stream));
  offset(array, array, 100, stream);
  offset(array, array, 1, NULL);
  EXPECT_ALL(array, 2);
  EXPECT_ALL(new_ints(2 * MIB, 3), 3);
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  ASSERT_OK(kerna_graph_launch(ended_graph(stream), NULL));
  EXPECT_ALL(array, 102);
}

TEST(the_default_stream_can_record) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream stream = default_stream();
  ASSERT_OK(kerna_graph_begin(stream));
  EXPECT_OK(launch_offset(kernel("basic", "offset"), array, array, 1, NULL));
  NOT_NOW(kerna_array_to_host(array, poisoned(4 * BLOCK), 4 * BLOCK));
  kerna_graph graph = ended_graph(stream);
  for (int i = 0; i < 2; ++i) ASSERT_OK(kerna_graph_launch(graph, NULL));
  EXPECT_ALL(array, 2);
}

TEST(a_graph_may_hold_other_graphs_or_nothing) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_graph empty = ended_graph(recording());
  kerna_stream stream = recording();
  offset(array, array, 1, stream);
  kerna_graph graph = ended_graph(stream);
  for (int depth = 0; depth < 3; ++depth) {
    ASSERT_OK(kerna_graph_begin(stream));
    ASSERT_OK(kerna_graph_launch(graph, stream));
    ASSERT_OK(kerna_graph_launch(empty, stream));
    ASSERT_OK(kerna_graph_launch(graph, stream));
    ASSERT_OK(kerna_graph_release(graph));
    graph = ended_graph(stream);
  }
  ASSERT_OK(kerna_graph_launch(empty, NULL));
  EXPECT_ALL(array, 0);
  delay(stream);
  ASSERT_OK(kerna_graph_launch(graph, stream));
  EXPECT_ALL(array, 8);
}

TEST(a_recording_ends_even_if_ending_it_fails) {
  kerna_stream stream = recording();
  EXPECT_FAILS(kerna_graph_end(stream, NULL), KERNA_ERROR_VALUE, "null");
  EXPECT_OK(kerna_stream_synchronize(stream));
}

TEST(a_stream_that_is_released_while_recording_lets_go_of_what_it_recorded) {
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  const uint64_t used = memory_now().used_bytes;
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream stream = new_stream();
  offset(array, array, 1, stream);
  ASSERT_OK(kerna_graph_begin(stream));
  offset(array, array, 1, stream);
  end_owned();
  EXPECT_OK(kerna_context_synchronize(tested.context));
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  EXPECT_EQUAL(memory_now().used_bytes, used);
}

TEST(what_is_made_while_the_default_stream_records_is_refused_or_really_filled) {
  kerna_array source = new_ints(BLOCK, 1);
  ASSERT_OK(kerna_array_release(new_ints(BLOCK, 9)));
  kerna_stream stream = default_stream();
  ASSERT_OK(kerna_graph_begin(stream));
  kerna_array zeros = NULL;
  const kerna_status status =
      kerna_array_zeros(tested.context, KERNA_INT32, SHAPE(BLOCK), NULL, &zeros);
  if (status != KERNA_OK) NOT_NOW(status);
  NOT_NOW(kerna_texture_create(source, NULL, &(kerna_texture){NULL}));
  ended_graph(stream);
  if (status == KERNA_OK) EXPECT_ALL(own_array(zeros), 0);
}

struct race {
  kerna_stream stream;
  struct gate* writer;
  struct gate* reader;
};

static void* begin_during_the_copy(void* argument) {
  const struct race* race = argument;
  usleep(30000);
  EXPECT_OK(kerna_graph_begin(race->stream));
  OPEN_GATE(race->writer);
  usleep(30000);
  OPEN_GATE(race->reader);
  return NULL;
}

TEST(a_download_that_a_recording_overtakes_leaves_host_memory_alone_after_it_returns) {
  kerna_array array = new_ints(BLOCK, 0);
  kerna_stream writing = new_stream();
  struct race race = {new_stream(), close_gate(writing)};
  race.reader = close_gate(race.stream);
  ASSERT_OK(kerna_array_fill(array, kerna_arg_int(1), writing));

  pthread_t thread;
  pthread_create(&thread, NULL, begin_during_the_copy, &race);
  void* host = poisoned(4 * BLOCK);
  EXPECT_FAILS(kerna_array_read(array, host, NULL, race.stream, KERNA_FOREVER), KERNA_ERROR_STATE,
               "recording");
  memset(host, POISON, 4 * BLOCK);
  pthread_join(thread, NULL);
  ended_graph(race.stream);
  ASSERT_OK(kerna_stream_synchronize(race.stream));
  EXPECT_BYTES(host, poisoned(4 * BLOCK), 4 * BLOCK);
}

static kerna_status update(kerna_graph graph, uint32_t index, kerna_array in, kerna_array out,
                           int amount) {
  kerna_stream stream = recording();
  offset(in, out, amount, stream);
  return kerna_graph_update(graph, index, stream);
}

TEST(an_update_changes_one_launch_for_later_replays) {
  kerna_array a = new_ints(BLOCK, 1), b = new_ints(BLOCK, 0), c = new_ints(BLOCK, 0);
  kerna_stream stream = recording();
  ASSERT_OK(kerna_array_fill(b, kerna_arg_int(0), stream));
  offset(a, b, 10, stream);
  offset(b, c, 100, stream);
  kerna_graph graph = ended_graph(stream);
  ASSERT_OK(kerna_graph_begin(stream));
  ASSERT_OK(kerna_graph_launch(graph, stream));
  kerna_graph outer = ended_graph(stream);

  kerna_array results[20];
  slow_store(a, 2, NULL);
  for (int i = 0; i < (int)COUNT(results); ++i) {  // Earlier replays are still waiting.
    ASSERT_OK(update(graph, 1, b, results[i] = new_array(KERNA_INT32, SHAPE(BLOCK)), i));
    ASSERT_OK(kerna_graph_launch(graph, i % 2 ? stream : NULL));
  }
  for (int i = 0; i < (int)COUNT(results); ++i) EXPECT_ALL(results[i], 12 + i);
  EXPECT_ALL(c, 0);
  ASSERT_OK(kerna_graph_launch(outer, NULL));
  EXPECT_ALL(c, 112);
}

TEST(an_updated_graph_keeps_and_orders_its_new_arrays_and_lets_the_old_go) {
  kerna_array old = new_ints(BLOCK, 1), out = new_ints(BLOCK, 0);
  kerna_stream stream = recording();
  offset(old, out, 1, stream);
  kerna_graph graph = ended_graph(stream);
  ASSERT_OK(kerna_graph_launch(graph, stream));
  ASSERT_OK(kerna_array_release(old));
  const uint64_t used = memory_now().used_bytes;

  kerna_array later = new_ints(BLOCK, 0);
  ASSERT_OK(update(graph, 0, later, out, 2));
  slow_store(later, 40, NULL);
  ASSERT_OK(kerna_array_release(later));
  ASSERT_OK(kerna_graph_launch(graph, stream));
  EXPECT_EQUAL(memory_now().used_bytes, used);
  new_ints(BLOCK, -1);
  ASSERT_OK(kerna_graph_launch(graph, stream));
  EXPECT_ALL(out, 42);
}

TEST(a_wrong_update_leaves_the_graph_as_it_was) {
  kerna_array a = new_ints(BLOCK, 1);
  kerna_stream stream = recording();
  offset(a, a, 1, stream);
  kerna_graph graph = ended_graph(stream);
  EXPECT_FAILS(update(graph, 1, a, a, 5), KERNA_ERROR_INDEX, "offset", "has 1");
  EXPECT_FAILS(kerna_graph_update(graph, 0, stream), KERNA_ERROR_STATE, "not recording");
  EXPECT_FAILS(kerna_graph_update(graph, 0, recording()), KERNA_ERROR_VALUE, "one launch");
  ASSERT_OK(kerna_graph_begin(stream));
  ASSERT_OK(kerna_array_fill(a, kerna_arg_int(9), stream));
  EXPECT_FAILS(kerna_graph_update(graph, 0, stream), KERNA_ERROR_VALUE, "other work");
  ASSERT_OK(kerna_graph_begin(stream));
  slow_store(a, 9, stream);
  EXPECT_FAILS(kerna_graph_update(graph, 0, stream), KERNA_ERROR_NOT_FOUND, "no launch of");
  ASSERT_OK(kerna_graph_launch(graph, stream));
  EXPECT_ALL(a, 2);
}
