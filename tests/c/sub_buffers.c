// Views of a wrapped cl_mem, which reach kernels as sub-buffers. NVIDIA's driver crashes if those
// are destroyed in the wrong order.
#include "raw_driver.h"

enum { STEP = 1024 };  // elements; a sub-buffer may start at each multiple

static cl_mem new_zeroed_buffer(int steps) {
  need_opencl();
  const kerna_native_memory memory = new_raw_memory(4 * STEP * (size_t)steps);
  void* stream = new_raw_stream();
  raw_fill(stream, memory, 0, STEP * (size_t)steps);
  raw_read(stream, memory, 1);
  return memory.buffer;
}

static kerna_array wrapped_steps(cl_mem buffer, int first, int count) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_wrap(
      tested.context, KERNA_INT32, SHAPE(STEP * count),
      SIZED(kerna_foreign_memory, .buffer = buffer, .offset = 4 * STEP * (uint64_t)first), &array));
  return own_array(array);
}

static void add_one(kerna_array array, kerna_stream stream) { offset(array, array, 1, stream); }

static void add_one_and_release(kerna_array array, kerna_stream stream) {
  add_one(array, stream);
  ASSERT_OK(kerna_array_release(array));
}

static void expect_steps(cl_mem buffer, const int32_t* expected, int count) {
  for (int step = 0; step < count; ++step) {
    in_case("step %d", step);
    EXPECT_ALL(wrapped_steps(buffer, step, 1), expected[step]);
  }
}

TEST(releasing_a_wrapped_buffer_does_not_wait_for_views_that_overlap) {
  const cl_mem buffer = new_zeroed_buffer(4);
  kerna_array whole = wrapped_steps(buffer, 0, 4);
  kerna_stream stream = new_stream();
  struct gate* gate = close_gate(stream);
  add_one_and_release(sliced(whole, 0, STEP, 3 * STEP, 1), stream);
  add_one_and_release(sliced(whole, 0, 2 * STEP, STEP, 1), stream);
  ASSERT_OK(kerna_array_release(whole));
  OPEN_GATE(gate);
  ASSERT_OK(kerna_stream_synchronize(stream));
  expect_steps(buffer, (int32_t[]){0, 1, 2, 1}, 4);
}

TEST(wrappings_of_one_buffer_may_be_released_in_any_order) {
  const cl_mem buffer = new_zeroed_buffer(5);
  kerna_stream stream = new_stream();
  enum { rounds = 24 };
  for (int round = 0; round < rounds; ++round) {
    kerna_array nested[3];
    for (int i = 0; i < 3; ++i) add_one(nested[i] = wrapped_steps(buffer, 1 + i, 4 - i), stream);
    for (int i = 0; i < 3; ++i) {
      const int chosen = (round + i * (1 + round / 3 % 2)) % 3;
      add_one_and_release(nested[chosen], stream);
      if (round % 12 < 6) ASSERT_OK(kerna_stream_synchronize(stream));
    }
  }
  ASSERT_OK(kerna_stream_synchronize(stream));
  expect_steps(buffer, (int32_t[]){0, 2 * rounds, 4 * rounds, 6 * rounds, 6 * rounds}, 5);
}

static void CL_CALLBACK note_destroyed(cl_mem buffer, void* flag) {
  (void)buffer;
  __atomic_store_n((bool*)flag, true, __ATOMIC_SEQ_CST);
}

TEST(the_callers_sub_buffer_outlasts_those_made_within_it) {
  static bool is_destroyed;
  is_destroyed = false;
  const cl_mem buffer = new_zeroed_buffer(4);
  const cl_buffer_region region = {4 * STEP, 4 * 3 * STEP};
  const cl_mem part = CL(clCreateSubBuffer)(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  ASSERT_DRIVER(CL(clSetMemObjectDestructorCallback)(part, note_destroyed, &is_destroyed));
  kerna_stream stream = new_stream();
  kerna_array other = wrapped_steps(buffer, 3, 1);
  add_one(other, stream);
  add_one_and_release(wrapped_steps(part, 0, 3), stream);
  add_one_and_release(wrapped_steps(part, 1, 2), stream);
  ASSERT_DRIVER(CL(clReleaseMemObject)(part));
  ASSERT_OK(kerna_stream_synchronize(stream));
  EXPECT(!__atomic_load_n(&is_destroyed, __ATOMIC_SEQ_CST), "it went before the younger ones");
  expect_steps(buffer, (int32_t[]){0, 1, 2, 3}, 4);
}

TEST(no_reference_to_a_wrapped_buffer_outlasts_its_work) {
  const cl_mem buffer = new_zeroed_buffer(3);
  kerna_stream stream = new_stream();
  add_one_and_release(wrapped_steps(buffer, 1, 2), stream);
  add_one_and_release(wrapped_steps(buffer, 2, 1), stream);
  cl_uint references = 0;
  // The driver's own threads may take a moment to let go.
  for (int tries = 0; tries < 100 && references != 1; ++tries) {
    if (tries != 0) delay(stream);
    ASSERT_OK(kerna_stream_synchronize(stream));
    ASSERT_DRIVER(CL(clGetMemObjectInfo)(buffer, CL_MEM_REFERENCE_COUNT, sizeof references,
                                         &references, NULL));
  }
  EXPECT_EQUAL(references, 1);
}
