// Functions of the host's that a stream calls.
#include <pthread.h>
#include <stdatomic.h>

#include "raw_driver.h"

struct record {
  int32_t* cells;
  const char* failure;
  atomic_int calls, deletions;
  int calls_when_deleted;
  pthread_t thread;
};

static const char* double_cells(void* data) {
  struct record* record = data;
  for (int i = 0; record->cells && i < BLOCK; ++i) record->cells[i] *= 2;
  record->thread = pthread_self();
  ++record->calls;
  return record->failure;
}

static void note_deletion(void* data) {
  struct record* record = data;
  record->calls_when_deleted = record->calls;
  ++record->deletions;
}

static kerna_array new_pinned(void) {
  return new_array_with(ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED), KERNA_INT32, SHAPE(BLOCK));
}

TEST(a_callback_runs_between_the_earlier_and_later_work_of_its_stream) {
  kerna_array pinned = new_pinned(), device = new_array(KERNA_INT32, SHAPE(BLOCK));
  kerna_stream stream = new_stream();
  static struct record record;
  record = (struct record){.cells = native_of(pinned).host};
  offset(device, device, 0, NULL);
  ASSERT_OK(kerna_context_synchronize(tested.context));

  struct gate* gate = close_gate(stream);
  ASSERT_OK(kerna_array_fill(device, kerna_arg_int(20), stream));
  offset(device, device, 1, stream);
  ASSERT_OK(kerna_array_copy(pinned, device, stream));
  ASSERT_OK(kerna_stream_call(stream, double_cells, &record, note_deletion, NULL, 0));
  ASSERT_OK(kerna_array_copy(device, pinned, stream));
  EXPECT_EQUAL(record.calls + record.deletions, 0);
  OPEN_GATE(gate);
  EXPECT_ALL(device, 42);
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT_EQUAL(record.calls_when_deleted, 1);
  EXPECT_EQUAL(record.deletions, 1);
  EXPECT(!pthread_equal(record.thread, pthread_self()), "it ran on the caller's thread");
}

TEST(a_callback_keeps_order_with_other_streams_on_the_arrays_that_it_names) {
  kerna_array pinned = new_pinned(), out = new_array(KERNA_INT32, SHAPE(BLOCK));
  kerna_stream caller = new_stream();
  struct record record = {.cells = native_of(pinned).host};
  slow_store(pinned, 4, new_stream());
  for (int round = 0; round < 2; ++round) {
    if (round == 1) delay(caller);
    ASSERT_OK(kerna_stream_call(caller, double_cells, &record, NULL, &pinned, 1));
    offset(pinned, out, 1, new_stream());
    EXPECT_ALL(out, (8 << round) + 1);
  }
}

TEST(a_graph_calls_back_at_each_replay_and_keeps_the_data_until_its_last) {
  kerna_array pinned = new_pinned();
  kerna_stream stream = new_stream();
  static struct record record;
  record = (struct record){.cells = native_of(pinned).host};
  ASSERT_OK(kerna_array_fill(pinned, kerna_arg_int(0), NULL));
  ASSERT_OK(kerna_graph_begin(stream));
  offset(pinned, pinned, 1, stream);
  ASSERT_OK(kerna_stream_call(stream, double_cells, &record, note_deletion, &pinned, 1));
  kerna_graph graph = ended_graph(stream);
  EXPECT_EQUAL(record.calls, 0);
  delay(stream);
  for (int replay = 0; replay < 3; ++replay) ASSERT_OK(kerna_graph_launch(graph, stream));
  ASSERT_OK(kerna_graph_release(graph));
  EXPECT_ALL(pinned, 14);
  ASSERT_OK(kerna_stream_synchronize(stream));
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  EXPECT_EQUAL(record.calls_when_deleted, 3);
  EXPECT_EQUAL(record.deletions, 1);
}

TEST(the_next_wait_reports_failed_callbacks_and_the_stream_goes_on) {
  kerna_array array = new_array(KERNA_INT32, SHAPE(BLOCK));
  kerna_stream stream = new_stream();
  struct record first = {.failure = "the disk is full"}, second = {.failure = "so is this one"};
  ASSERT_OK(kerna_stream_call(stream, double_cells, &first, NULL, NULL, 0));
  ASSERT_OK(kerna_stream_call(stream, double_cells, &second, NULL, NULL, 0));
  ASSERT_OK(kerna_array_fill(array, kerna_arg_int(3), stream));
  EXPECT_FAILS(kerna_stream_synchronize(stream), KERNA_ERROR_STOPPED, "the disk is full", "1 more");
  EXPECT_ALL(array, 3);
}

static const char* use_then_release(void* array) {
  EXPECT_FAILS(kerna_array_synchronize(array), KERNA_ERROR_STATE, "callback");
  EXPECT_FAILS(kerna_array_fill(array, kerna_arg_int(1), NULL), KERNA_ERROR_STATE, "callback");
  EXPECT_OK(kerna_array_get_info(array, SIZED(kerna_array_info)));
  EXPECT_OK(kerna_array_release(array));
  return NULL;
}

TEST(a_callback_may_release_but_not_use_a_device) {
  const uint64_t before = memory_now().used_bytes;
  kerna_array array = new_array(KERNA_INT32, SHAPE(BLOCK));
  kerna_stream stream = new_stream();
  ASSERT_OK(kerna_stream_call(stream, use_then_release, array, NULL, NULL, 0));
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT_FAILS(kerna_array_synchronize(array), KERNA_ERROR_HANDLE);
  EXPECT_EQUAL(memory_now().used_bytes, before);
}

TEST(a_callback_that_is_refused_leaves_its_data_to_the_caller) {
  kerna_stream stream = new_stream();
  kerna_array gone = new_pinned();
  struct record record = {0};
  ASSERT_OK(kerna_array_release(gone));
  EXPECT_FAILS(kerna_stream_call(stream, NULL, &record, note_deletion, NULL, 0), KERNA_ERROR_VALUE,
               "callback", "null");
  EXPECT_FAILS(kerna_stream_call(stream, double_cells, &record, note_deletion, NULL, 1),
               KERNA_ERROR_VALUE, "arrays");
  EXPECT_FAILS(kerna_stream_call(stream, double_cells, &record, note_deletion, &gone, 257),
               KERNA_ERROR_VALUE, "256");
  EXPECT_FAILS(kerna_stream_call(stream, double_cells, &record, note_deletion, &gone, 1),
               KERNA_ERROR_HANDLE);
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT_EQUAL(record.calls + record.deletions, 0);
}

CHILD(stop_callbacks) {
  open_tested_device();
  kerna_stream stream = new_stream();
  struct record record = {0};
  struct gate* gate = close_gate(stream);
  ASSERT_OK(kerna_stream_call(stream, double_cells, &record, note_deletion, NULL, 0));
  ASSERT_OK(kerna_stop_callbacks());
  OPEN_GATE(gate);
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT_EQUAL(record.calls, 0);
  EXPECT_EQUAL(record.deletions, 1);
}

TEST(callbacks_that_were_stopped_are_skipped) { EXPECT_CLEAN(run_child("stop_callbacks", NULL)); }
