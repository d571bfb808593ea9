// Adopting Kerna piece by piece: the caller's memory and streams, and Kerna's in the caller's
// hands.
#include <string.h>

#include "raw_driver.h"

static kerna_foreign_memory foreign(kerna_native_memory memory) {
  return *SIZED(kerna_foreign_memory, .address = memory.address, .buffer = memory.buffer,
                .offset = memory.offset);
}

static kerna_array wrapped(kerna_foreign_memory memory, uint32_t ndim, const int64_t* shape) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_wrap(tested.context, KERNA_INT32, ndim, shape, &memory, &array));
  return own_array(array);
}

static kerna_stream adopted(void* native) {
  kerna_stream stream = NULL;
  ASSERT_OK(kerna_stream_wrap(tested.context, native, &stream));
  return own_stream(stream);
}

static kerna_foreign_memory moved(kerna_foreign_memory memory, uint64_t bytes) {
  *(memory.buffer ? &memory.offset : &memory.address) += bytes;
  return memory;
}

static void count_call(void* calls) { __atomic_add_fetch((int*)calls, 1, __ATOMIC_SEQ_CST); }

TEST(the_callers_memory_and_stream_work_with_kernels) {
  void* raw_stream = new_raw_stream();
  const kerna_native_memory memory = new_raw_memory(4 * BLOCK);
  kerna_stream stream = adopted(raw_stream);
  kerna_array array = wrapped(foreign(memory), SHAPE(BLOCK));
  assert_ptr_equal(native_stream(stream), raw_stream);
  assert_true(native_of(array).address == memory.address &&
              native_of(array).buffer == memory.buffer);
  raw_fill(raw_stream, memory, 5, BLOCK);
  offset(array, array, 1, stream);
  kerna_array copy = new_ints(BLOCK, 0);
  ASSERT_OK(kerna_array_copy(copy, array, NULL));
  ASSERT_OK(kerna_array_copy(sliced(array, 0, 0, BLOCK / 2, 2), sliced(copy, 0, 0, BLOCK / 2, 1),
                             stream));
  EXPECT_OK(kerna_event_synchronize(recorded_event(stream)));
  ASSERT_OK(kerna_array_release(array));
  ASSERT_OK(kerna_stream_release(stream));
  EXPECT_EQUAL(raw_read(raw_stream, memory, BLOCK)[BLOCK - 1], 6);
  EXPECT_ALL(copy, 6);
}

TEST(plain_host_memory_can_be_wrapped_on_a_cpu) {
  if (!tested.info.shares_host_memory) skip_because("the device does not share the host's memory");
  int32_t* host = memset(poisoned(4 * BLOCK + 4), 0, 4 * BLOCK + 4);
  kerna_array array =
      wrapped(*SIZED(kerna_foreign_memory, .address = (uintptr_t)(host + 1)), SHAPE(BLOCK));
  ASSERT_OK(kerna_array_fill(array, kerna_arg_int(2), NULL));
  offset(array, array, 1, NULL);
  ASSERT_OK(kerna_array_synchronize(array));
  assert_true(host[0] == 0 && host[1] == 3 && host[BLOCK] == 3);
}

TEST(wrapped_memory_has_the_layout_that_the_caller_states) {
  kerna_foreign_memory memory = foreign(new_raw_memory(24));
  ASSERT_OK(kerna_array_upload(wrapped(memory, SHAPE(6)), (int32_t[]){0, 1, 2, 3, 4, 5}, 24));
  memory.order = KERNA_COLUMN_MAJOR;
  EXPECT_BYTES(downloaded(wrapped(memory, SHAPE(2, 3))), ((int32_t[]){0, 2, 4, 1, 3, 5}), 24);
  memory = moved(memory, 16);
  memory.strides = STRIDES(-12, 4);
  EXPECT_BYTES(downloaded(wrapped(memory, SHAPE(2, 2))), ((int32_t[]){4, 5, 1, 2}), 16);
}

TEST(read_only_memory_may_be_read_but_not_written) {
  kerna_array own = new_ints(BLOCK, 1);
  kerna_foreign_memory memory = foreign(native_of(own));
  memory.is_read_only = 1;
  kerna_array array = wrapped(memory, SHAPE(BLOCK));
  kerna_array out = new_ints(BLOCK, 0);
  kerna_function function = kernel("basic", "offset");
  EXPECT_FAILS(launch_offset(function, out, array, 1, NULL), KERNA_ERROR_VALUE, "(out)",
               "read-only");
  EXPECT_FAILS(kerna_array_fill(transposed(array), kerna_arg_int(0), NULL), KERNA_ERROR_VALUE,
               "read-only");
  EXPECT_FAILS(kerna_array_write(array, poisoned(4 * BLOCK), NULL, NULL, KERNA_FOREVER),
               KERNA_ERROR_VALUE, "read-only");
  EXPECT_OK(launch_offset(function, array, out, 1, NULL));
  EXPECT_ALL(out, 2);
}

TEST(wrapping_nothing_needs_no_address_and_wrapping_wrongly_calls_no_deleter) {
  static int calls;
  calls = 0;
  kerna_foreign_memory memory =
      *SIZED(kerna_foreign_memory, .deleter = count_call, .owner = &calls);
  kerna_array array = NULL;
#define CANNOT_WRAP(shape, ...) \
  EXPECT_FAILS(kerna_array_wrap(tested.context, KERNA_INT32, shape, &memory, &array), __VA_ARGS__)
  CANNOT_WRAP(SHAPE(4), KERNA_ERROR_VALUE, "address|buffer");
  kerna_array nothing = wrapped(memory, SHAPE(3, 0));
  const kerna_native_memory raw = new_raw_memory(16);
  memory.address = raw.address, memory.buffer = raw.buffer;
  CANNOT_WRAP(SHAPE(-4), KERNA_ERROR_VALUE, "-4");
  EXPECT_FAILS(kerna_array_wrap(tested.context, KERNA_INT32, SHAPE(4), &memory, NULL),
               KERNA_ERROR_VALUE);
  memory.strides = STRIDES(INT64_MAX / 2);
  CANNOT_WRAP(SHAPE(4), KERNA_ERROR_VALUE, "stride");
  if (memory.buffer) {  // Only a buffer knows its size.
    memory.strides = STRIDES(-4);
    CANNOT_WRAP(SHAPE(2), KERNA_ERROR_VALUE, "buffer", "outside");
    memory.strides = NULL;
    CANNOT_WRAP(SHAPE(5), KERNA_ERROR_VALUE, "16");
    memory.offset = UINT64_MAX - 3;
    CANNOT_WRAP(SHAPE(2), KERNA_ERROR_VALUE, "buffer", "outside");
  }
  ASSERT_OK(kerna_context_synchronize(tested.context));
  EXPECT_EQUAL(calls, 0);
  ASSERT_OK(kerna_array_release(nothing));
  ASSERT_OK(kerna_context_synchronize(tested.context));
  EXPECT_EQUAL(calls, 1);
}

TEST(each_deleter_runs_once_after_the_last_view_and_the_pending_work) {
  static int calls[1000];
  memset(calls, 0, sizeof calls);
  kerna_foreign_memory memory = foreign(new_raw_memory(4 * BLOCK));
  memory.deleter = count_call;
  kerna_stream stream = new_stream();
  kerna_array view = NULL;
  offset(new_ints(BLOCK, 0), new_ints(BLOCK, 0), 0, stream);
  struct gate* gate = close_gate(stream);
  for (size_t i = 0; i < COUNT(calls); ++i) {
    memory.owner = &calls[i];
    kerna_array array = wrapped(memory, SHAPE(BLOCK));
    if (i == 0) view = transposed(array);
    if (i % 100 == 1) offset(array, array, 1, stream);
    ASSERT_OK(kerna_array_release(array));
  }
  for (size_t i = 1; i < COUNT(calls); i += 100) EXPECT(calls[i] == 0, "deleter %zu ran early", i);
  OPEN_GATE(gate);
  ASSERT_OK(kerna_stream_synchronize(stream));
  for (size_t i = 0; i < COUNT(calls); ++i)
    EXPECT(calls[i] == (i > 0), "deleter %zu ran %d times", i, calls[i]);
  ASSERT_OK(kerna_array_release(view));
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT_EQUAL(calls[0], 1);
}

static bool has_deleted;

static void call_kerna(void* array) {
  kerna_array other = NULL;
  EXPECT_OK(kerna_array_zeros(tested.context, KERNA_INT8, SHAPE(100), NULL, &other));
  EXPECT_OK(kerna_context_synchronize(tested.context));
  EXPECT_OK(kerna_array_release(other));
  EXPECT_OK(kerna_array_release(array));
  EXPECT_OK(kerna_device_trim_memory(tested.device));
  has_deleted = true;
}

TEST(a_deleter_may_call_kerna) {
  has_deleted = false;
  kerna_array owner = new_ints(BLOCK, 1);
  kerna_foreign_memory memory = foreign(native_of(owner));
  memory.deleter = call_kerna;
  memory.owner = owner;
  kerna_array array = wrapped(memory, SHAPE(BLOCK));
  offset(array, array, 1, NULL);
  ASSERT_OK(kerna_array_release(array));
  ASSERT_OK(kerna_context_synchronize(tested.context));
  assert_true(has_deleted);
}

TEST(memory_at_home_on_a_stream_keeps_order_with_it_both_ways) {
  void* producer = new_raw_stream();
  const kerna_native_memory raw = new_raw_memory(4 * BLOCK);
  kerna_foreign_memory memory = foreign(raw);
  memory.home = adopted(producer);
  kerna_array array = wrapped(memory, SHAPE(BLOCK));
  kerna_stream stream = new_stream();
  for (int round = 1; round <= 2; ++round) {
    delay(memory.home);
    raw_fill(producer, raw, 10 * round, BLOCK);
    offset(array, array, 1, stream);
    EXPECT_ALL(array, 10 * round + 1);
    delay(stream);
    offset(array, array, 1, stream);
    EXPECT_EQUAL(raw_read(producer, raw, BLOCK)[0], 10 * round + 2);
  }
  delay(memory.home);
  raw_fill(producer, raw, 50, BLOCK);
  EXPECT_ALL(array, 50);
}

TEST(the_driver_can_work_on_an_array_in_order_with_kerna) {
  kerna_array whole = new_ints(2048, 1);
  kerna_array array = sliced(whole, 0, 1024, BLOCK, 1);
  kerna_stream own = new_stream(), shared = new_stream();
  const kerna_native_memory native = native_of(array);
  delay(own);
  offset(array, array, 1, own);
  ASSERT_OK(kerna_stream_use_array(shared, array));
  EXPECT_EQUAL(raw_read(native_stream(shared), native, BLOCK)[0], 2);
  ASSERT_OK(kerna_array_synchronize(array));

  delay(shared);
  raw_fill(native_stream(shared), native, 7, BLOCK);
  ASSERT_OK(kerna_stream_use_array(shared, array));
  offset(array, array, 1, own);
  EXPECT_ALL(array, 8);
  EXPECT_ALL(sliced(whole, 0, 0, 1024, 1), 1);
}

TEST(the_default_stream_keeps_order_with_cudas_legacy_stream) {
  need_cuda();
  kerna_array array = new_ints(BLOCK, 1);
  const kerna_native_memory native = native_of(array);
  delay(default_stream());
  offset(array, array, 1, NULL);
  EXPECT_EQUAL(raw_read(NULL, native, BLOCK)[0], 2);
  for (uintptr_t legacy = 0; legacy <= 1; ++legacy) {
    kerna_stream stream = adopted((void*)legacy);
    delay(stream);
    raw_fill(NULL, native, 5, BLOCK);
    offset(array, array, 1, stream);
    EXPECT_ALL(array, 6);
  }
}

TEST(a_queue_that_is_out_of_order_or_of_another_context_is_refused) {
  need_opencl();
  cl_device_id device = tested.info.native;
  cl_context other = CL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue unordered = CL(clCreateCommandQueue)(
      native_context(), device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  cl_command_queue stranger = CL(clCreateCommandQueue)(other, device, 0, NULL);
  cl_mem buffer = CL(clCreateBuffer)(other, CL_MEM_READ_WRITE, 16, NULL, NULL);
  kerna_stream stream = NULL;
  EXPECT_FAILS(kerna_stream_wrap(tested.context, unordered, &stream), KERNA_ERROR_VALUE, "order");
  EXPECT_FAILS(kerna_stream_wrap(tested.context, stranger, &stream), KERNA_ERROR_VALUE, "context");
  EXPECT_FAILS(kerna_stream_wrap(tested.context, NULL, &stream), KERNA_ERROR_VALUE, "null");
  EXPECT_FAILS(
      kerna_array_wrap(tested.context, KERNA_INT32, SHAPE(4),
                       SIZED(kerna_foreign_memory, .buffer = buffer), &(kerna_array){NULL}),
      KERNA_ERROR_VALUE, "context");
  CL(clReleaseMemObject)(buffer);
  CL(clReleaseCommandQueue)(stranger);
  CL(clReleaseCommandQueue)(unordered);
  CL(clReleaseContext)(other);
}

TEST(a_context_waits_for_work_on_wrapped_memory_whose_array_and_stream_are_released) {
  kerna_array array = wrapped(foreign(new_raw_memory(4 * BLOCK)), SHAPE(BLOCK));
  kerna_stream stream = new_stream();
  struct gate* gate = close_gate(stream);
  ASSERT_OK(kerna_array_fill(array, kerna_arg_int(2), stream));
  ASSERT_OK(kerna_array_release(array));
  ASSERT_OK(kerna_stream_release(stream));
  EXPECT_FAILS(kerna_context_synchronize_for(tested.context, MILLISECOND), KERNA_ERROR_TIMEOUT);
  OPEN_GATE(gate);
}

TEST(a_copy_times_out_behind_the_callers_own_work_on_a_stream) {
  kerna_array array = new_ints(BLOCK, 1);
  kerna_stream stream = adopted(new_raw_stream());
  struct gate* gate = close_gate(stream);
  EXPECT_FAILS(kerna_array_read(array, poisoned(4 * BLOCK), NULL, stream, MILLISECOND),
               KERNA_ERROR_TIMEOUT);
  EXPECT_FAILS(kerna_array_write(array, poisoned(4 * BLOCK), NULL, stream, MILLISECOND),
               KERNA_ERROR_TIMEOUT);
  OPEN_GATE(gate);
}

enum { LENGTH = 8192 };

// Floats that start `skipped` bytes into wrapped memory, which starts `lead` bytes into its buffer.
static kerna_array floats_in_wrapped_bytes(uint64_t lead, int64_t skipped) {
  const int64_t bytes = skipped + 4 * LENGTH;
  const kerna_native_memory native = native_of(new_array(KERNA_UINT8, SHAPE(bytes + 64)));
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_wrap(
      tested.context, KERNA_UINT8, SHAPE(bytes),
      SIZED(kerna_foreign_memory, .address = native.buffer ? 0 : native.address + lead,
            .buffer = native.buffer, .offset = native.buffer ? lead : 0),
      &array));
  return reinterpreted(sliced(own_array(array), 0, skipped, 4 * LENGTH, 1), KERNA_FLOAT32);
}

TEST(blas_is_right_wherever_wrapped_memory_starts) {
  const int places[][2] = {{0, 0}, {1, 3}, {4, 0}, {2, 6}};
  for (size_t i = 0; i < COUNT(places); ++i) {
    in_case("%d + %d bytes in", places[i][0], places[i][1]);
    float* x = random_floats(LENGTH);
    float* y = random_floats(LENGTH);
    kerna_array from = floats_in_wrapped_bytes((uint64_t)places[i][0], places[i][1]);
    kerna_array to = floats_in_wrapped_bytes((uint64_t)places[i][0], places[i][1]);
    ASSERT_OK(kerna_array_upload(from, x, 4 * LENGTH));
    ASSERT_OK(kerna_array_upload(to, y, 4 * LENGTH));
    ASSERT_OK(kerna_blas_axpy(2, from, to, NULL));
    for (int j = 0; j < LENGTH; ++j) y[j] += 2 * x[j];
    EXPECT_BYTES(downloaded(to), y, 4 * LENGTH);
  }
}

TEST(an_offset_beside_an_address_is_refused_and_not_ignored) {
  const uint64_t address = native_of(new_ints(8, 0)).address;
  if (address == 0) skip_because("the device's memory has no addresses");
  EXPECT_FAILS(kerna_array_wrap(tested.context, KERNA_INT32, SHAPE(4),
                                SIZED(kerna_foreign_memory, .address = address, .offset = 16),
                                &(kerna_array){NULL}),
               KERNA_ERROR_VALUE, "offset", "add");
}
