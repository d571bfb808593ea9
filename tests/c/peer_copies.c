// Copies between devices. Each test runs in a child that has two CPU devices beside any GPUs, on
// every ordered pair of them.
#include <string.h>

#include "raw_driver.h"

enum { MAX_DEVICES = 8, ROWS = 6, COLUMNS = 10 };

static struct tested_device to_side;
static struct tested_device from_side;

static void for_each_pair(void (*check)(void)) {
  struct tested_device devices[MAX_DEVICES];
  uint32_t count = 0;
  ASSERT_OK(kerna_device_count(&count));
  ASSERT(count >= 2, "there is only one device");
  if (count > MAX_DEVICES) count = MAX_DEVICES;
  for (uint32_t i = 0; i < count; ++i) {
    kerna_device device = NULL;
    ASSERT_OK(kerna_device_get(i, &device));
    open_device(device);
    devices[i] = tested;
  }
  for (uint32_t pair = 0; pair < count * count; ++pair) {
    to_side = devices[pair / count];
    from_side = devices[pair % count];
    if (to_side.device == from_side.device) continue;
    in_case("%s to %s", from_side.info.id, to_side.info.id);
    check();
    end_owned();
  }
}

// Not PoCL's basic device, which cannot be delayed: its waits do not wait for a user event.
#define TEST_EACH_PAIR(name)                                                       \
  static void check_##name(void);                                                  \
  CHILD(pairs_##name) { for_each_pair(check_##name); }                             \
  TEST_ONCE(name) {                                                                \
    EXPECT_CLEAN(run_child("pairs_" #name, LIST("POCL_DEVICES=pthread pthread"))); \
  }                                                                                \
  static void check_##name(void)

// The fixture, on that side's device.
#define ON(side, fixture) (tested = (side), (fixture))

static kerna_array random_array(kerna_memory memory, uint32_t ndim, const int64_t* shape) {
  kerna_array array = new_array_with(ARRAY_OPTIONS(.memory = memory), KERNA_INT32, ndim, shape);
  const size_t bytes = 4 * info_of(array).count;
  ASSERT_OK(kerna_array_upload(array, random_bytes(bytes), bytes));
  return array;
}

// Where a ROWS x COLUMNS view lies in a flat array, in elements.
struct placement {
  int64_t first, row_step, column_step;
};

enum { ROOM = 4 * ROWS * COLUMNS, WRITABLE_FORMS = 4, FORMS = 5 };

static kerna_array view_of(kerna_array flat, int form, struct placement* place) {
  kerna_array dense = sliced(flat, 0, 1, ROWS * COLUMNS, 1);
  const struct placement places[FORMS] = {{1, COLUMNS, 1},
                                          {1, 1, ROWS},
                                          {ROWS * COLUMNS, -COLUMNS, -1},
                                          {2, 4 * COLUMNS, 3},
                                          {5, 0, 1}};
  *place = places[form];
  switch (form) {
    case 0: return reshaped(dense, SHAPE(ROWS, COLUMNS));
    case 1: return transposed(reshaped(dense, SHAPE(COLUMNS, ROWS)));
    case 2:
      return reshaped(sliced(dense, 0, ROWS * COLUMNS - 1, ROWS * COLUMNS, -1),
                      SHAPE(ROWS, COLUMNS));
    case 3: return sliced(reshaped(flat, SHAPE(ROWS, 4 * COLUMNS)), 1, 2, COLUMNS, 3);
    default: return broadcast(sliced(flat, 0, 5, COLUMNS, 1), SHAPE(ROWS, COLUMNS));
  }
}

static int64_t index_in(struct placement place, int i) {
  return place.first + i / COLUMNS * place.row_step + i % COLUMNS * place.column_step;
}

TEST_EACH_PAIR(any_layout_and_kind_of_memory_copies_to_any_other) {
  for (int kinds = 0; kinds < 9; ++kinds) {
    for (int forms = 0; forms < WRITABLE_FORMS * FORMS; ++forms) {
      in_case("%s to %s, kinds %d, forms %d", from_side.info.id, to_side.info.id, kinds, forms);
      kerna_array to = ON(to_side, random_array(kinds / 3, SHAPE(ROOM)));
      kerna_array from = ON(from_side, random_array(kinds % 3, SHAPE(ROOM)));
      int32_t* expected = downloaded(to);
      const int32_t* source = downloaded(from);
      struct placement to_place;
      struct placement from_place;
      ASSERT_OK(kerna_array_copy(view_of(to, forms / FORMS, &to_place),
                                 view_of(from, forms % FORMS, &from_place), NULL));
      for (int i = 0; i < ROWS * COLUMNS; ++i) {
        expected[index_in(to_place, i)] = source[index_in(from_place, i)];
      }
      EXPECT_BYTES(downloaded(to), expected, 4 * ROOM);
    }
  }
  kerna_array empty = ON(to_side, new_array(KERNA_INT8, SHAPE(3, 0)));
  ASSERT_OK(kerna_array_copy(empty, ON(from_side, new_array(KERNA_INT8, SHAPE(3, 0))), NULL));
  kerna_array single = selected(ON(to_side, new_ints(1, 0)), 0, 0);
  ASSERT_OK(kerna_array_copy(single, selected(ON(from_side, new_ints(1, 7)), 0, 0), NULL));
  EXPECT_ALL(single, 7);
}

TEST_EACH_PAIR(a_copy_of_several_pieces_is_whole_and_takes_little_extra_memory) {
  enum { rows = 2, columns = 5 * MIB + 3, bytes = 4 * rows * columns };
  kerna_array from = ON(from_side, random_array(KERNA_MEMORY_DEVICE, SHAPE(rows, columns)));
  kerna_array to = ON(to_side, new_array(KERNA_INT32, SHAPE(rows, columns)));
  const int32_t* source = downloaded(from);
  const struct tested_device sides[] = {to_side, from_side};
  for (size_t i = 0; i < COUNT(sides); ++i) {
    const uint64_t limit = ON(sides[i], memory_now()).used_bytes + 20 * MIB;
    ASSERT_OK(kerna_device_set_memory_limit(sides[i].device, limit));
  }
  ASSERT_OK(kerna_array_copy(to, from, NULL));
  EXPECT_BYTES(downloaded(to), source, bytes);

  ASSERT_OK(kerna_array_copy(sliced(to, 0, 1, rows, -1), from, NULL));
  const int32_t* swapped = downloaded(to);
  EXPECT_BYTES(swapped, source + columns, bytes / 2);
  EXPECT_BYTES(swapped + columns, source, bytes / 2);
  for (size_t i = 0; i < COUNT(sides); ++i) {
    assert_in_range(ON(sides[i], memory_now()).pinned_bytes, 0, 32 * MIB);
    ASSERT_OK(kerna_device_set_memory_limit(sides[i].device, 0));
  }
}

TEST_EACH_PAIR(a_copy_follows_the_pending_work_on_both_arrays) {
  for (int turn = 0; turn < 6; ++turn) {
    const kerna_memory memory = turn % 2 ? KERNA_MEMORY_PINNED : KERNA_MEMORY_DEVICE;
    kerna_array from = ON(from_side, random_array(KERNA_MEMORY_DEVICE, SHAPE(BLOCK)));
    kerna_stream writing = new_stream();
    kerna_array to = ON(to_side, random_array(memory, SHAPE(BLOCK)));
    kerna_array saved = new_ints(BLOCK, 0);
    kerna_stream reading = new_stream();
    ASSERT_OK(kerna_array_fill(to, kerna_arg_int(1), NULL));
    const kerna_stream streams[] = {NULL, new_stream(), ON(from_side, new_stream())};

    // One side at a time, since a wait for either would outlast the other's delay too.
    ON(from_side, delay(writing));
    ASSERT_OK(kerna_array_fill(from, kerna_arg_int(2), writing));
    ASSERT_OK(kerna_array_copy(to, from, streams[turn / 2]));
    ASSERT_OK(kerna_array_fill(from, kerna_arg_int(3), NULL));
    ON(to_side, delay(reading));
    ASSERT_OK(kerna_array_copy(saved, to, reading));
    ASSERT_OK(kerna_array_copy(to, from, streams[turn / 2]));
    EXPECT_ALL(saved, 2);
    EXPECT_ALL(to, 3);
  }
}

TEST_EACH_PAIR(two_devices_over_the_same_host_memory_may_overlap) {
  if (!to_side.info.shares_host_memory) return;
  kerna_array from = ON(from_side, random_array(KERNA_MEMORY_MANAGED, SHAPE(BLOCK)));
  const int32_t* before = downloaded(from);
  kerna_array to = NULL;
  ASSERT_OK(kerna_array_wrap(
      to_side.context, KERNA_INT32, SHAPE(BLOCK),
      SIZED(kerna_foreign_memory, .address = (uintptr_t)native_of(from).host), &to));
  ASSERT_OK(kerna_array_copy(own_array(to), sliced(from, 0, BLOCK - 1, BLOCK, -1), NULL));
  const int32_t* after = downloaded(to);
  for (int i = 0; i < BLOCK; ++i) EXPECT_EQUAL(after[i], before[BLOCK - 1 - i]);
}

TEST_EACH_PAIR(a_wrong_or_recorded_copy_is_refused_and_changes_nothing) {
  kerna_array to = ON(to_side, new_ints(BLOCK, 1));
  kerna_array from = ON(from_side, new_ints(BLOCK, 2));
  EXPECT_FAILS(kerna_array_copy(to, new_ints(3, 0), NULL), KERNA_ERROR_VALUE, "shapes");
  EXPECT_FAILS(kerna_array_copy(to, reinterpreted(from, KERNA_FLOAT32), NULL), KERNA_ERROR_TYPE,
               "float32", "int32");
  EXPECT_FAILS(kerna_array_copy(broadcast(to, SHAPE(BLOCK)), from, NULL), KERNA_ERROR_VALUE,
               "read-only");
  const struct tested_device sides[] = {to_side, from_side};
  for (int turn = 0; turn < 4; ++turn) {
    const bool is_named = turn % 2;
    kerna_stream stream = ON(sides[turn / 2], is_named ? new_stream() : default_stream());
    ASSERT_OK(kerna_graph_begin(stream));
    EXPECT_FAILS(kerna_array_copy(to, from, is_named ? stream : NULL), KERNA_ERROR_STATE,
                 "between two devices", "recording");
    ASSERT_OK(kerna_graph_launch(ended_graph(stream), NULL));
  }
  EXPECT_ALL(to, 1);
}
