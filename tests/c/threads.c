// Eight threads at once.
#include <pthread.h>
#include <stdlib.h>

#include "fixtures.h"

enum { thread_count = 8 };

static pthread_barrier_t all_threads;
static kerna_function shared_function;
static kerna_array shared_array;
static kerna_array arrays[thread_count];

static void (*thread_body)(int);

static void* start_thread(void* number) {
  pthread_barrier_wait(&all_threads);
  thread_body((int)(intptr_t)number);
  return NULL;
}

static void on_all_threads(void (*body)(int)) {
  pthread_t threads[thread_count];
  thread_body = body;
  pthread_barrier_init(&all_threads, NULL, thread_count);
  for (intptr_t i = 0; i < thread_count; ++i)
    assert_int_equal(pthread_create(&threads[i], NULL, start_thread, (void*)i), 0);
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
  pthread_barrier_destroy(&all_threads);
}

static void prepare(int64_t count) {
  shared_function = kernel("basic", "offset");
  shared_array = new_ints(BLOCK, 0);
  for (int i = 0; i < thread_count; ++i) arrays[i] = new_ints(count, i);
}

static void expect_first(kerna_array array, int32_t value) {
  int32_t host[BLOCK] = {0};
  EXPECT_OK(kerna_array_to_host(array, host, sizeof host));
  EXPECT_EQUAL(host[0], value);
}

static void make_one_call(int number) {
  const kerna_arg array = kerna_arg_array(arrays[number]);
  switch (number % 4) {
    case 0:
      EXPECT_OK(kerna_launch(shared_function, CONFIG(.grid = {1}, .block = {BLOCK}),
                             ARGS(array, array, kerna_arg_int(10), kerna_arg_int(BLOCK))));
      break;
    case 1: expect_first(arrays[number], number); break;
    case 2: EXPECT_OK(kerna_array_release(arrays[number])); break;
    default: EXPECT_OK(kerna_device_trim_memory(tested.device)); break;
  }
}

TEST(a_launch_download_or_release_may_be_a_threads_first_call) {
  prepare(BLOCK);
  on_all_threads(make_one_call);
  EXPECT_ALL(arrays[0], 10);
  EXPECT_ALL(arrays[4], 14);
}

static void launch_often(int number) {
  kerna_stream stream = NULL;  // Half of them share the default stream.
  if (number % 2) ASSERT_OK(kerna_stream_create(tested.context, &stream));
  for (int round = 0; round < 300; ++round) {
    EXPECT_OK(launch_offset(shared_function, arrays[number], arrays[number], number + 1, stream));
    if (round % 3 != 0) continue;
    // The lock orders only the calls. It is Kerna that must order the kernels.
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    EXPECT_OK(launch_offset(shared_function, shared_array, shared_array, 1, stream));
    pthread_mutex_unlock(&turn);
  }
  if (stream) EXPECT_OK(kerna_stream_release(stream));
}

TEST(threads_share_a_kernel_and_an_array_without_mixing_arguments_or_losing_updates) {
  prepare(BLOCK);
  on_all_threads(launch_often);
  for (int i = 0; i < thread_count; ++i) EXPECT_ALL(arrays[i], i + 300 * (i + 1));
  EXPECT_ALL(shared_array, 100 * thread_count);
}

static void make_and_release_everything(int number) {
  for (int round = 0; round < 40; ++round) {
    kerna_context context = NULL;
    kerna_stream stream = NULL;
    kerna_array in = NULL, out = NULL;
    kerna_graph graph = NULL;
    ASSERT_OK(kerna_context_create(tested.device, &context));
    ASSERT_OK(kerna_stream_create(context, &stream));
    ASSERT_OK(kerna_array_zeros(context, KERNA_INT32, SHAPE(BLOCK), NULL, &in));
    ASSERT_OK(kerna_array_empty(context, KERNA_INT32, SHAPE(BLOCK), NULL, &out));
    EXPECT_OK(kerna_context_release(context));
    EXPECT_OK(launch_offset(shared_function, in, in, number, NULL));
    EXPECT_OK(kerna_graph_begin(stream));
    EXPECT_OK(launch_offset(shared_function, in, out, 100 * round, stream));
    ASSERT_OK(kerna_graph_end(stream, &graph));
    EXPECT_OK(kerna_graph_launch(graph, stream));
    EXPECT_OK(kerna_array_release(in));
    EXPECT_OK(kerna_graph_release(graph));
    EXPECT_OK(kerna_stream_release(stream));
    if (round % 8 == number) EXPECT_OK(kerna_device_trim_memory(tested.device));
    expect_first(out, number + 100 * round);
    EXPECT_OK(kerna_array_release(out));
  }
}

TEST(threads_make_and_release_objects_at_once) {
  prepare(BLOCK);
  on_all_threads(make_and_release_everything);
}

enum { big_count = 3 << 20 };
static int32_t* big_sources;
static int32_t* big_results;

static void copy_both_ways(int number) {
  int32_t* result = big_results + (size_t)number * big_count;
  EXPECT_OK(kerna_array_upload(arrays[number], big_sources + number, 4 * big_count));
  EXPECT_OK(kerna_array_to_host(arrays[number], result, 4 * big_count));
  EXPECT_BYTES(result, big_sources + number, 4 * big_count);
}

TEST(threads_make_big_copies_at_once) {
  big_sources = random_bytes(4 * (big_count + thread_count));
  big_results = poisoned(4 * big_count * thread_count);
  for (int i = 0; i < thread_count; ++i) {
    ASSERT_OK(kerna_array_empty(tested.context, KERNA_INT32, SHAPE(big_count), NULL, &arrays[i]));
    own_array(arrays[i]);
  }
  on_all_threads(copy_both_ways);
  assert_in_range(memory_now().staging_bytes, 0, 128 * MIB);
}

static kerna_array contested[500];
static int releases;

static void use_and_release(int number) {
  for (size_t i = 0; i < COUNT(contested); ++i) {
    const kerna_arg array = kerna_arg_array(contested[i]);
    if (i % 20 == 0) pthread_barrier_wait(&all_threads);
    const kerna_status status =
        number % 2 ? kerna_array_release(contested[i])
                   : kerna_launch(shared_function, CONFIG(.grid = {1}, .block = {BLOCK}),
                                  ARGS(array, array, kerna_arg_int(1), kerna_arg_int(BLOCK)));
    EXPECT(status == KERNA_OK || status == KERNA_ERROR_HANDLE, "%s", kerna_last_error());
    if (number % 2 && status == KERNA_OK) __atomic_add_fetch(&releases, 1, __ATOMIC_SEQ_CST);
  }
}

TEST(a_handle_that_threads_use_and_release_at_once_is_released_once) {
  shared_function = kernel("basic", "offset");
  for (size_t i = 0; i < COUNT(contested); ++i) contested[i] = new_ints(BLOCK, 0);
  releases = 0;
  on_all_threads(use_and_release);
  EXPECT_EQUAL(releases, COUNT(contested));
}

// Some threads keep replacing these, and release the old ones under the threads that launch.
static struct {
  kerna_module module;
  kerna_function function;
  kerna_stream stream;
  kerna_array ones;
  int replacers_left;
} fleeting;

#define CURRENT(field) __atomic_load_n(&fleeting.field, __ATOMIC_SEQ_CST)
#define REPLACED(field) __atomic_exchange_n(&fleeting.field, field, __ATOMIC_SEQ_CST)

static kerna_array filled(int value, kerna_stream stream) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_empty(tested.context, KERNA_INT32, SHAPE(BLOCK), NULL, &array));
  ASSERT_OK(kerna_array_fill(array, kerna_arg_int(value), stream));
  return array;
}

static void replace_fleeting(void) {
  kerna_function function = NULL;
  kerna_stream stream = NULL;
  ASSERT_OK(kerna_module_get_function(fleeting.module, "offset", &function));
  ASSERT_OK(kerna_stream_create(tested.context, &stream));
  kerna_array ones = filled(1, stream);
  // The first time, there is nothing to release.
  kerna_array_release(REPLACED(ones));
  kerna_function_release(REPLACED(function));
  kerna_stream_release(REPLACED(stream));
  ASSERT_OK(kerna_array_release(filled(99, NULL)));  // It spoils memory that is reused early.
}

static void replace_or_launch(int number) {
  if (number < 2) {
    for (int round = 0; round < 1000; ++round) replace_fleeting();
    __atomic_sub_fetch(&fleeting.replacers_left, 1, __ATOMIC_SEQ_CST);
    return;
  }
  EXPECT_OK(kerna_array_fill(arrays[number], kerna_arg_int(2), NULL));
  while (CURRENT(replacers_left) > 0) {
    for (int i = 0; i < 50; ++i) {
      // Most grids are empty, so that most of the time goes on holding the handles.
      const kerna_status status =
          kerna_launch(CURRENT(function),
                       CONFIG(.grid = {i % 10 == 0}, .block = {BLOCK}, .stream = CURRENT(stream)),
                       ARGS(kerna_arg_array(CURRENT(ones)), kerna_arg_array(arrays[number]),
                            kerna_arg_int(1), kerna_arg_int(BLOCK)));
      EXPECT(status == KERNA_OK || status == KERNA_ERROR_HANDLE, "%s", kerna_last_error());
    }
    expect_first(arrays[number], 2);
  }
}

TEST(a_launch_either_uses_or_refuses_what_another_thread_is_releasing) {
  prepare(BLOCK);
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  const uint64_t used = memory_now().used_bytes;
  fleeting.module = new_module(kernel_path("basic"));
  fleeting.replacers_left = 2;
  replace_fleeting();
  on_all_threads(replace_or_launch);
  ASSERT_OK(kerna_array_release(fleeting.ones));
  ASSERT_OK(kerna_function_release(fleeting.function));
  ASSERT_OK(kerna_stream_release(fleeting.stream));
  EXPECT_EQUAL(memory_now().used_bytes, used);
}

static const char* module_path;

static void start_from_nothing(int number) {
  kerna_device device = NULL;
  kerna_context context = NULL;
  kerna_module module = NULL;
  kerna_function function = NULL;
  if (number % 2) ASSERT_OK(kerna_device_count(&(uint32_t){0}));
  ASSERT_OK(kerna_device_find(NULL, &device));
  ASSERT_OK(kerna_device_get_context(device, &context));
  ASSERT_OK(kerna_module_load(context, module_path, NULL, &module));
  ASSERT_OK(kerna_module_get_function(module, "offset", &function));
  ASSERT_OK(kerna_array_zeros(context, KERNA_INT32, SHAPE(BLOCK), NULL, &arrays[number]));
  ASSERT_OK(launch_offset(function, arrays[number], arrays[number], number, NULL));
  expect_first(arrays[number], number);
}

CHILD(start_on_all_threads) {
  module_path = getenv("MODULE");
  on_all_threads(start_from_nothing);
}

TEST(threads_may_race_to_make_the_first_call) {
  EXPECT_CLEAN(
      run_child("start_on_all_threads", LIST(formatted("MODULE=%s", kernel_path("basic")))));
}
