// Indexing, sorting and random numbers as C sees them. The Python suite has every type and layout.
#include <math.h>
#include <string.h>

#include "fixtures.h"

#define INDEXING(...) SIZED(kerna_index_options, __VA_ARGS__)
#define SORTING(...) SIZED(kerna_sort_options, __VA_ARGS__)
#define VECTOR(dtype, type, ...) \
  uploaded((type[]){__VA_ARGS__}, dtype, SHAPE(COUNT(((type[]){__VA_ARGS__}))))
#define FLOATS(...) VECTOR(KERNA_FLOAT32, float, __VA_ARGS__)
#define LONGS(...) VECTOR(KERNA_INT64, int64_t, __VA_ARGS__)
#define MASK(...) VECTOR(KERNA_BOOL, uint8_t, __VA_ARGS__)
#define EXPECT_HOLDS(array, type, ...)                                                       \
  EXPECT(holds(array, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})), "%s is not %s", \
         #array, #__VA_ARGS__)

static bool holds(kerna_array array, const void* wanted, size_t bytes) {
  const kerna_array_info info = info_of(array);
  return info.count * info.item_bytes == bytes && memcmp(downloaded(array), wanted, bytes) == 0;
}

TEST(a_sort_is_stable_and_takes_zeros_and_nan_as_told) {
  kerna_array keys = FLOATS(0.0F, NAN, -0.0F, 2, -1, 2);
  kerna_array sorted = new_array(KERNA_FLOAT32, SHAPE(6));
  kerna_array order = new_array(KERNA_INT64, SHAPE(6));
  ASSERT_OK(kerna_sort(keys, sorted, order, NULL));
  EXPECT_HOLDS(sorted, float, -1, 0.0F, -0.0F, 2, 2, NAN);
  EXPECT_HOLDS(order, int64_t, 4, 0, 2, 3, 5, 1);
  ASSERT_OK(kerna_sort(keys, NULL, order, SORTING(.has_signed_zeros = 1, .stream = new_stream())));
  EXPECT_HOLDS(order, int64_t, 4, 2, 0, 3, 5, 1);
  ASSERT_OK(
      kerna_sort(keys, NULL, order, SORTING(.base = 1, .is_descending = 1, .has_nan_first = 1)));
  EXPECT_HOLDS(order, int64_t, 2, 4, 6, 1, 3, 5);

  ASSERT_OK(kerna_search(sorted, keys, order, SORTING(.is_after_equals = 1)));
  EXPECT_HOLDS(order, int64_t, 3, 6, 3, 5, 1, 5);
  kerna_array totals = new_array(KERNA_INT64, SHAPE(2));
  ASSERT_OK(kerna_histogram(keys, FLOATS(-5, 0, 2), NULL, totals, NULL));
  EXPECT_HOLDS(totals, int64_t, 1, 4);
}

TEST(bfloat16_sorts_by_its_own_exponent) {
  // As float16, the first two would be NaN.
  kerna_array keys = VECTOR(KERNA_BFLOAT16, uint16_t, 0x7f00, 0xff00, 0x7fc0, 0x7f80, 0x3f80);
  ASSERT_OK(kerna_sort(keys, keys, NULL, NULL));
  EXPECT_HOLDS(keys, uint16_t, 0xff00, 0x3f80, 0x7f00, 0x7f80, 0x7fc0);
}

TEST(indices_count_from_the_base_and_a_bad_one_is_reported) {
  kerna_array a = FLOATS(10, 20, 30);
  kerna_array index = LONGS(3, 0, 1, 3);
  kerna_array result = NULL;
  ASSERT_OK(kerna_gather(a, &index, 1, INDEXING(.base = 1), &result));
  EXPECT_FAILS(kerna_context_synchronize(tested.context), KERNA_ERROR_STOPPED, "index 0");
  EXPECT_EQUAL(kerna_last_driver_code(), -KERNA_ERROR_INDEX);
  EXPECT_HOLDS(result, float, 30, 0, 10, 30);
  ASSERT_OK(
      kerna_scatter(a, &index, 1, result,
                    INDEXING(.base = 1, .mode = KERNA_INDEX_SKIP, .combine = KERNA_COMBINE_ADD)));
  EXPECT_HOLDS(a, float, 20, 20, 90);
  ASSERT_OK(kerna_array_release(result));
}

TEST(a_mask_picks_in_the_order_that_is_asked_and_need_not_wait) {
  kerna_array a = reshaped(FLOATS(1, 2, 3, 4, 5, 6), SHAPE(2, 3));
  kerna_array mask = reshaped(MASK(0, 1, 1, 1, 0, 0), SHAPE(2, 3));
  kerna_array count = new_array(KERNA_INT64, SHAPE(1));
  kerna_array picked = NULL;
  kerna_array places = NULL;
  ASSERT_OK(kerna_select(a, mask, count, INDEXING(.order = KERNA_COLUMN_MAJOR), &picked));
  EXPECT_HOLDS(picked, float, 4, 2, 3, 0, 0, 0);
  EXPECT_HOLDS(count, int64_t, 3);
  ASSERT_OK(kerna_select(NULL, mask, NULL, INDEXING(.gives_coordinates = 1), &places));
  EXPECT_HOLDS(places, int64_t, 0, 1, 0, 2, 1, 0);
  ASSERT_OK(kerna_scatter(a, &mask, 1, FLOATS(7, 8, 9), NULL));
  EXPECT_HOLDS(a, float, 1, 7, 8, 9, 5, 6);
  ASSERT_OK(kerna_array_release(picked));
  ASSERT_OK(kerna_array_release(places));
}

TEST(random_numbers_are_philoxs_published_words) {
  kerna_array bits = new_array(KERNA_UINT64, SHAPE(1));
  ASSERT_OK(kerna_random(bits, KERNA_RANDOM_INTEGERS, kerna_arg_int(0), kerna_arg_uint(UINT64_MAX),
                         0, 0, NULL));
  EXPECT_HOLDS(bits, uint64_t, 0x9b00dbd8bc57ac4c);
}

TEST_ONCE(an_algorithm_that_makes_no_sense_is_refused) {
  kerna_array a = FLOATS(1, 2, 3);
  kerna_array index = LONGS(0, 1, 2);
  kerna_array result = NULL;
  const kerna_arg zero = kerna_arg_int(0);
  EXPECT_FAILS(kerna_sort(a, NULL, NULL, NULL), KERNA_ERROR_VALUE, "one of its results");
  EXPECT_FAILS(kerna_sort(a, a, NULL, SORTING(.axis = 1)), KERNA_ERROR_INDEX, "axis 1");
  EXPECT_FAILS(kerna_sort(a, NULL, a, NULL), KERNA_ERROR_TYPE, "int64");
  EXPECT_FAILS(kerna_sort(NULL, a, NULL, NULL), KERNA_ERROR_HANDLE, "null");
  EXPECT_FAILS(kerna_search(a, a, index, SORTING(.base = 2)), KERNA_ERROR_VALUE, "0 or 1");
  EXPECT_FAILS(kerna_histogram(a, a, NULL, index, NULL), KERNA_ERROR_VALUE, "edges", "(4,)");
  EXPECT_FAILS(kerna_gather(a, NULL, 1, NULL, &result), KERNA_ERROR_VALUE, "indices");
  EXPECT_FAILS(kerna_gather(a, NULL, 0, NULL, &result), KERNA_ERROR_VALUE, "at least one");
  EXPECT_FAILS(kerna_gather(a, &index, 1, NULL, NULL), KERNA_ERROR_VALUE, "out");
  EXPECT_FAILS(kerna_gather(a, &index, 1, INDEXING(.axis = UINT32_MAX), &result), KERNA_ERROR_INDEX,
               "from axis");
  EXPECT_FAILS(kerna_gather(a, &index, 1, INDEXING(.mode = 9), &result), KERNA_ERROR_VALUE, "mode");
  EXPECT_FAILS(kerna_gather(a, &index, 1, INDEXING(.order = 9), &result), KERNA_ERROR_VALUE,
               "order");
  EXPECT_FAILS(kerna_scatter(a, &index, 1, a, INDEXING(.combine = -1)), KERNA_ERROR_VALUE,
               "combine");
  EXPECT_FAILS(kerna_select(a, index, NULL, NULL, &result), KERNA_ERROR_TYPE, "bool");
  EXPECT_FAILS(kerna_select(a, MASK(1, 0, 1), index, NULL, &result), KERNA_ERROR_VALUE, "count");
  EXPECT_FAILS(kerna_random(a, 3, zero, zero, 0, 0, NULL), KERNA_ERROR_VALUE, "distribution");
  EXPECT_FAILS(kerna_random(a, KERNA_RANDOM_NORMAL, kerna_arg_array(a), zero, 0, 0, NULL),
               KERNA_ERROR_TYPE, "an array");
  EXPECT_HOLDS(a, float, 1, 2, 3);
  EXPECT_HOLDS(index, int64_t, 0, 1, 2);
}
