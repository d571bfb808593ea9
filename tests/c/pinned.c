// Pinned and managed arrays, and asynchronous copies.
#include "raw_driver.h"

TEST(the_host_and_kernels_both_use_pinned_and_managed_arrays_directly) {
  enum { count = 1000 };
  for (kerna_memory memory = KERNA_MEMORY_PINNED; memory <= KERNA_MEMORY_MANAGED; ++memory) {
    in_case("memory %d", memory);
    kerna_array array = NULL;
    ASSERT_OK(kerna_array_zeros(tested.context, KERNA_INT32, SHAPE(count),
                                ARRAY_OPTIONS(.memory = memory), &array));
    EXPECT_EQUAL(info_of(own_array(array)).memory, memory);
    int32_t* host = native_of(array).host;
    assert_non_null(host);
    assert_ptr_equal(native_of(sliced(array, 0, 5, 1, 1)).host, host + 5);
    ASSERT_OK(kerna_array_synchronize(array));
    for (int round = 1; round <= 2; ++round) {
      for (int i = 0; i < count; ++i) host[i] += i;
      kerna_stream stream = new_stream();
      delay(stream);
      offset(array, array, 1, stream);
      ASSERT_OK(round == 1 ? kerna_array_synchronize(array) : kerna_stream_synchronize(stream));
      for (int i = 0; i < count; ++i)
        ASSERT(host[i] == round * (i + 1), "in round %d, element %d is %d", round, i, host[i]);
    }
  }
}

TEST(copies_with_pinned_arrays_do_not_wait_and_keep_their_source_alive) {
  enum { chunks = 4, width = 4096 };
  const kerna_array_options* pinned = ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED);
  kerna_array in = new_array_with(pinned, KERNA_INT32, SHAPE(chunks, width));
  kerna_array out = new_array_with(pinned, KERNA_INT32, SHAPE(chunks, width));
  kerna_array device = new_array(KERNA_INT32, SHAPE(chunks, width));
  int32_t* source = native_of(in).host;
  const int32_t* result = native_of(out).host;
  for (int i = 0; i < chunks * width; ++i) source[i] = i;
  kerna_stream streams[] = {new_stream(), new_stream()};
  offset(device, device, 0, NULL);
  ASSERT_OK(kerna_context_synchronize(tested.context));

  struct gate* gate = close_gate(streams[0]);
  for (int chunk = 0; chunk < chunks; ++chunk) {
    kerna_stream stream = streams[chunk % 2];
    kerna_array from = selected(in, 0, chunk);
    kerna_array part = selected(device, 0, chunk);
    ASSERT_OK(kerna_array_copy(part, from, stream));
    offset(part, part, 1, stream);
    ASSERT_OK(kerna_array_copy(selected(out, 0, chunk), part, stream));
    ASSERT_OK(kerna_array_release(from));
  }
  ASSERT_OK(kerna_array_release(in));
  EXPECT_EQUAL(result[0], (int32_t)0xCDCDCDCD);
  OPEN_GATE(gate);
  new_array_with(pinned, KERNA_INT32, SHAPE(chunks, width));
  ASSERT_OK(kerna_array_synchronize(out));
  for (int i = 0; i < chunks * width; ++i)
    ASSERT(result[i] == i + 1, "element %d is %d", i, result[i]);
}

TEST(strided_copies_and_fills_reach_pinned_arrays) {
  kerna_array pinned =
      new_array_with(ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED), KERNA_INT32, SHAPE(2, 3));
  int32_t* host = native_of(pinned).host;
  ASSERT_OK(kerna_array_copy(
      transposed(pinned), uploaded((int32_t[]){1, 2, 3, 4, 5, 6}, KERNA_INT32, SHAPE(3, 2)), NULL));
  ASSERT_OK(kerna_array_fill(selected(pinned, 1, 1), kerna_arg_int(0), NULL));
  ASSERT_OK(kerna_array_synchronize(pinned));
  EXPECT_BYTES(host, ((int32_t[]){1, 0, 5, 2, 0, 6}), 24);
  host[1] = 9;
  kerna_array device = new_array(KERNA_INT32, SHAPE(3, 2));
  ASSERT_OK(kerna_array_copy(device, transposed(pinned), NULL));
  EXPECT_BYTES(downloaded(device), ((int32_t[]){1, 2, 9, 0, 5, 6}), 24);
}
