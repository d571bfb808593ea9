// Copies from and to ordinary memory.
#include <string.h>
#include <sys/mman.h>

#include "fixtures.h"

// The host's bytes start at odd addresses, and the bytes on both sides must stay as they were.
static void expect_round_trips(int from_power, int to_power) {
  const int64_t largest = ((int64_t)1 << to_power) + 1;
  const uint8_t* source = random_bytes(largest + 256);
  uint8_t* back = poisoned(largest + 2);
  kerna_array whole = new_array(KERNA_UINT8, SHAPE(largest + 1));
  for (int power = from_power; power <= to_power; ++power) {
    for (int64_t near = -1; near <= 1; ++near) {
      const int64_t bytes = ((int64_t)1 << power) + near;
      in_case("%ld bytes", bytes);
      const uint8_t* host = source + 3 * power + near + 1;
      kerna_array array = sliced(whole, 0, 0, bytes, 1);
      ASSERT_OK(kerna_array_upload(array, host, bytes));
      ASSERT_OK(kerna_array_to_host(array, back + 1, bytes));
      EXPECT_BYTES(back + 1, host, bytes);
      if (power < 2) continue;  // Below that, the sizes do not only grow.
      assert_true(back[0] == POISON && back[bytes + 1] == POISON);
      EXPECT_EQUAL(*(uint8_t*)downloaded(selected(whole, 0, bytes)), POISON);
    }
  }
  assert_in_range(memory_now().staging_bytes, 0, 128 * MIB);
}

TEST(sizes_round_each_power_of_two_up_to_32_mib_arrive_whole) { expect_round_trips(0, 25); }

TEST(large_sizes_round_each_power_of_two_up_to_256_mib_arrive_whole) { expect_round_trips(26, 28); }

TEST(a_big_upload_lands_where_a_kernel_reads_it_and_frees_its_source) {
  const int64_t count = 5 * MIB + 77;
  int32_t* host = poisoned(4 * count);
  for (int32_t i = 0; i < count; ++i) host[i] = i;
  kerna_array array = new_array(KERNA_INT32, SHAPE(count + 1024));
  kerna_array view = sliced(array, 0, 1024, count, 1);
  ASSERT_OK(kerna_array_upload(view, host, 4 * count));
  memset(host, 0, 4 * count);
  offset(view, view, 1, new_stream());
  ASSERT_OK(kerna_array_to_host(view, host, 4 * count));
  for (int32_t i = 0; i < count; ++i) ASSERT(host[i] == i + 1, "element %d is %d", i, host[i]);
}

TEST(host_strides_may_be_transposed_negative_or_gapped) {
  enum { rows = 5, columns = 7, room = 400 };
  // In elements: the first one's place, then the two strides.
  const int64_t layouts[][3] = {{0, columns, 1}, {0, 1, rows}, {6, columns, -1},
                                {300, -20, -2},  {3, 31, 3},   {90, -2, 11}};
  for (size_t l = 0; l < COUNT(layouts); ++l) {
    for (kerna_order order = KERNA_ROW_MAJOR; order <= KERNA_COLUMN_MAJOR; ++order) {
      in_case("layout %zu, order %d", l, order);
      const int64_t* layout = layouts[l];
      const int32_t* host = random_bytes(4 * room);
      int32_t* in_place = poisoned(4 * room);
      int32_t dense[rows][columns];
      for (int64_t i = 0; i < rows * columns; ++i) {
        const int64_t place = layout[0] + i / columns * layout[1] + i % columns * layout[2];
        dense[i / columns][i % columns] = in_place[place] = host[place];
      }
      const int64_t strides[] = {4 * layout[1], 4 * layout[2]};
      kerna_array array =
          new_array_with(ARRAY_OPTIONS(.order = order), KERNA_INT32, SHAPE(rows, columns));
      ASSERT_OK(kerna_array_write(array, host + layout[0], strides, NULL, KERNA_FOREVER));
      EXPECT_BYTES(downloaded(array), dense, sizeof dense);
      int32_t* back = poisoned(4 * room);
      ASSERT_OK(kerna_array_read(array, back + layout[0], strides, NULL, KERNA_FOREVER));
      EXPECT_BYTES(back, in_place, 4 * room);
    }
  }
}

TEST(host_elements_need_not_be_aligned) {
  const char* packed = random_bytes(9 * 100);  // Records of a byte and a double.
  char* expected = poisoned(8 * 100);
  for (int i = 0; i < 100; ++i) memcpy(expected + 8 * i, packed + 9 * i + 1, 8);
  kerna_array array = new_array(KERNA_FLOAT64, SHAPE(100));
  ASSERT_OK(kerna_array_write(array, packed + 1, STRIDES(9), NULL, KERNA_FOREVER));
  EXPECT_BYTES(downloaded(array), expected, 8 * 100);
}

TEST(a_broadcast_read_only_source_is_not_read_past_its_end) {
  enum { page = 4096 };
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const void* row = memcpy(pages + page - 12, (int32_t[]){0, 1, 2}, 12);
  assert_true(mprotect(pages, page, PROT_READ) == 0 &&
              mprotect(pages + page, page, PROT_NONE) == 0);
  kerna_array array = new_array(KERNA_INT32, SHAPE(2, 3));
  EXPECT_OK(kerna_array_write(array, row, STRIDES(0, 4), NULL, KERNA_FOREVER));
  munmap(pages, 2 * page);
  EXPECT_BYTES(downloaded(array), ((int32_t[]){0, 1, 2, 0, 1, 2}), 24);
}

TEST(a_big_transposed_copy_is_right_in_both_directions) {
  enum { rows = 1501, columns = 1703 };
  const int32_t* host = random_bytes(4 * rows * columns);
  kerna_array array = new_array(KERNA_INT32, SHAPE(rows, columns));
  ASSERT_OK(kerna_array_write(array, host, STRIDES(4, 4 * rows), NULL, KERNA_FOREVER));
  const int32_t* dense = downloaded(array);
  for (int i = 0; i < rows * columns; ++i) {
    ASSERT(dense[i] == host[i % columns * rows + i / columns], "element %d is wrong", i);
  }
  EXPECT_BYTES(downloaded(transposed(array)), host, 4 * rows * columns);
}

TEST_ONCE(host_strides_that_overflow_are_refused) {
  kerna_array array = new_ints(5, 1);
  EXPECT_FAILS(kerna_array_write(array, poisoned(20), STRIDES(INT64_MAX / 2), NULL, KERNA_FOREVER),
               KERNA_ERROR_VALUE, "stride");
  EXPECT_FAILS(kerna_array_read(array, poisoned(20), STRIDES(INT64_MIN), NULL, KERNA_FOREVER),
               KERNA_ERROR_VALUE, "stride");
}

TEST(large_arrays_of_over_4_gib_are_right_at_both_ends) {
  const int64_t two_to_32 = (int64_t)1 << 32;
  const int64_t bytes = two_to_32 + 4096;
  if ((uint64_t)bytes > tested.info.max_allocation_bytes)
    skip_because("the device has too little memory");
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_empty(tested.context, KERNA_UINT8, SHAPE(bytes), NULL, &array));
  EXPECT_EQUAL(info_of(own_array(array)).count, bytes);

  // Pages that are only read all share one page of zeros, so this source costs no memory.
  uint8_t* host =
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  assert_true(host != MAP_FAILED);
  madvise(host, bytes, MADV_HUGEPAGE);
  host[0] = 1, host[two_to_32 / 2] = 2, host[two_to_32] = 3;
  EXPECT_OK(kerna_array_upload(array, host, bytes));
  munmap(host, bytes);
  kerna_array marks = sliced(array, 0, 0, 3, two_to_32 / 2);
  EXPECT_BYTES(downloaded(marks), "\1\2\3", 3);
  ASSERT_OK(kerna_launch(kernel("basic", "store_byte"), ONE_THREAD,
                         ARGS(kerna_arg_array(array), kerna_arg_int(two_to_32), kerna_arg_int(4))));
  EXPECT_BYTES(downloaded(marks), "\1\2\4", 3);
  ASSERT_OK(kerna_array_fill(sliced(array, 0, 1, bytes - 2, 1), kerna_arg_int(5), NULL));
  EXPECT_BYTES(downloaded(marks), "\1\5\5", 3);
  EXPECT_BYTES(downloaded(sliced(array, 0, bytes - 2, 2, 1)), "\5\0", 2);
  end_owned();
  ASSERT_OK(kerna_device_trim_memory(tested.device));
}
