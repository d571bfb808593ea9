// Making, describing, filling and copying arrays.
#include <string.h>

#include "fixtures.h"

TEST(every_type_goes_up_and_comes_back_in_both_orders) {
  for (size_t t = 0; t < COUNT(element_types); ++t) {
    for (kerna_order order = KERNA_ROW_MAJOR; order <= KERNA_COLUMN_MAJOR; ++order) {
      const struct element_type type = element_types[t];
      const int64_t item = (int64_t)type.bytes;
      in_case("%s in order %d", type.name, order);
      kerna_array array = new_array_with(ARRAY_OPTIONS(.order = order, .item_bytes = item),
                                         type.dtype, SHAPE(3, 5));
      const kerna_array_info info = info_of(array);
      assert_true(info.device == tested.device && info.memory == KERNA_MEMORY_DEVICE);
      assert_true(info.dtype == type.dtype && info.item_bytes == type.bytes && info.order == order);
      assert_true(info.is_contiguous && !info.is_read_only && info.ndim == 2 && info.count == 15);
      EXPECT_BYTES(info.shape, STRIDES(3, 5), 16);
      EXPECT_BYTES(info.strides,
                   order == KERNA_ROW_MAJOR ? STRIDES(5 * item, item) : STRIDES(item, 3 * item),
                   16);

      const char* host = random_bytes(15 * item);
      void* back = poisoned(15 * item);
      ASSERT_OK(kerna_array_upload(array, host, 15 * item));
      ASSERT_OK(kerna_array_to_host(array, back, 15 * item));
      EXPECT_BYTES(back, host, 15 * item);
      const int64_t place = order == KERNA_ROW_MAJOR ? 1 * 5 + 3 : 3 * 3 + 1;
      EXPECT_BYTES(downloaded(selected(selected(array, 0, 1), 0, 3)), host + place * item, item);
    }
  }
}

TEST(zeros_are_zero_even_in_reused_memory) {
  const int64_t sizes[] = {1, 3, 4097, MIB + 1};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    ASSERT_OK(kerna_array_release(new_array(KERNA_UINT8, SHAPE(sizes[i]))));
    kerna_array array = NULL;
    ASSERT_OK(kerna_array_zeros(tested.context, KERNA_UINT8, SHAPE(sizes[i]), NULL, &array));
    EXPECT_BYTES(downloaded(own_array(array)), memset(poisoned(sizes[i]), 0, sizes[i]), sizes[i]);
  }
}

TEST(an_array_has_from_no_dimensions_to_sixteen) {
  kerna_array single = new_array(KERNA_INT32, 0, NULL);
  EXPECT_EQUAL(info_of(single).count, 1);
  ASSERT_OK(kerna_array_fill(single, kerna_arg_int(9), NULL));
  EXPECT_ALL(single, 9);

  int64_t shape[KERNA_MAX_DIMS + 1];
  for (size_t i = 0; i < COUNT(shape); ++i) shape[i] = 2;
  const uint16_t* host = random_bytes(2 << 16);
  uint16_t* expected = poisoned(2 << 16);
  for (int i = 0; i < 1 << 16; ++i) {
    int reversed = 0;
    for (int bit = 0; bit < 16; ++bit) reversed |= (i >> bit & 1) << (15 - bit);
    expected[reversed] = host[i];
  }
  kerna_array copy = new_array(KERNA_UINT16, KERNA_MAX_DIMS, shape);
  ASSERT_OK(kerna_array_copy(copy, transposed(uploaded(host, KERNA_UINT16, KERNA_MAX_DIMS, shape)),
                             NULL));
  EXPECT_BYTES(downloaded(copy), expected, 2 << 16);
  EXPECT_FAILS(kerna_array_empty(tested.context, KERNA_INT8, 17, shape, NULL, &copy),
               KERNA_ERROR_VALUE, "17", "16");
}

TEST(an_array_with_no_elements_keeps_its_shape_and_does_no_work) {
  const uint64_t used = memory_now().used_bytes;
  const kerna_array arrays[] = {new_array(KERNA_FLOAT64, SHAPE(0)),
                                new_array(KERNA_FLOAT64, SHAPE(3, 0))};
  EXPECT_EQUAL(memory_now().used_bytes, used);
  EXPECT_BYTES(info_of(arrays[1]).shape, STRIDES(3, 0), 16);
  for (size_t i = 0; i < COUNT(arrays); ++i) {
    const kerna_array_info info = info_of(arrays[i]);
    assert_true(info.count == 0 && info.dtype == KERNA_FLOAT64 && info.is_contiguous);
    const kerna_native_memory native = native_of(arrays[i]);
    assert_true(!native.address && !native.buffer && !native.host);
    EXPECT_OK(kerna_array_upload(arrays[i], NULL, 0));
    EXPECT_OK(kerna_array_to_host(arrays[i], NULL, 0));
    EXPECT_OK(kerna_array_fill(arrays[i], kerna_arg_int(1), NULL));
    EXPECT_OK(kerna_array_copy(arrays[i], arrays[i], NULL));
    EXPECT_OK(kerna_array_synchronize(arrays[i]));
    EXPECT_EQUAL(info_of(reshaped(transposed(arrays[i]), SHAPE(0, 7))).shape[1], 7);
  }
}

#define CANNOT_MAKE(dtype, shape, options, ...)                                                \
  EXPECT_FAILS(kerna_array_zeros(tested.context, dtype, shape, options, &(kerna_array){NULL}), \
               __VA_ARGS__)

TEST(a_size_that_overflows_is_refused) {
  const int64_t two_to_32 = (int64_t)1 << 32;
  CANNOT_MAKE(KERNA_INT8, SHAPE(two_to_32, two_to_32), NULL, KERNA_ERROR_VALUE, "4294967296");
  CANNOT_MAKE(KERNA_INT32, SHAPE(((int64_t)1 << 62) + 1), NULL, KERNA_ERROR_VALUE,
              "overflow|too large|2^63");
  CANNOT_MAKE(KERNA_INT64, SHAPE(0, INT64_MAX, INT64_MAX), NULL, KERNA_ERROR_VALUE);
  CANNOT_MAKE(KERNA_RECORD, SHAPE(4), ARRAY_OPTIONS(.item_bytes = (uint64_t)1 << 62),
              KERNA_ERROR_VALUE);
  CANNOT_MAKE(KERNA_RECORD, SHAPE(1), ARRAY_OPTIONS(.item_bytes = UINT64_MAX), KERNA_ERROR_VALUE);
  for (kerna_memory memory = KERNA_MEMORY_DEVICE; memory <= KERNA_MEMORY_MANAGED; ++memory) {
    in_case("memory %d", memory);
    CANNOT_MAKE(KERNA_INT8, SHAPE((int64_t)1 << 50), ARRAY_OPTIONS(.memory = memory),
                KERNA_ERROR_OUT_OF_MEMORY);
  }
  EXPECT_ALL(new_ints(4, 1), 1);
}

TEST_ONCE(a_wrong_shape_type_or_option_is_refused) {
  CANNOT_MAKE(KERNA_INT8, SHAPE(2, -3), NULL, KERNA_ERROR_VALUE, "-3");
  CANNOT_MAKE(KERNA_INT8, SHAPE(-2, -3), NULL, KERNA_ERROR_VALUE, "-2");
  CANNOT_MAKE(KERNA_UNKNOWN, SHAPE(1), NULL, KERNA_ERROR_VALUE, "type");
  CANNOT_MAKE(99, SHAPE(1), NULL, KERNA_ERROR_VALUE, "99");
  CANNOT_MAKE(KERNA_RECORD, SHAPE(1), NULL, KERNA_ERROR_VALUE, "record");
  CANNOT_MAKE(KERNA_INT32, SHAPE(1), ARRAY_OPTIONS(.item_bytes = 8), KERNA_ERROR_VALUE, "int32",
              "8");
  CANNOT_MAKE(KERNA_INT8, SHAPE(1), ARRAY_OPTIONS(.order = 2), KERNA_ERROR_VALUE, "order");
  CANNOT_MAKE(KERNA_INT8, SHAPE(1), ARRAY_OPTIONS(.memory = 3), KERNA_ERROR_VALUE, "memory");
}

// Fills the middle of an array, densely and then every other element, and checks all of it.
static void expect_fill(kerna_dtype dtype, size_t item, kerna_arg value, const void* element) {
  in_case("%s of %zu bytes", kerna_dtype_name(dtype), item);
  for (int64_t step = 1; step <= 2; ++step) {
    kerna_array array = new_array_with(ARRAY_OPTIONS(.item_bytes = item), dtype, SHAPE(80));
    char* expected = poisoned(80 * item);
    for (int64_t i = 0; i < 37; ++i) memcpy(expected + (3 + i * step) * item, element, item);
    EXPECT_OK(kerna_array_fill(sliced(array, 0, 3, 37, step), value, NULL));
    EXPECT_BYTES(downloaded(array), expected, 80 * item);
  }
}

TEST(fill_converts_a_number_to_each_type) {
#define FILLS(dtype, value, type, ...) \
  expect_fill(dtype, sizeof((type[]){__VA_ARGS__}), value, (type[]){__VA_ARGS__})
  FILLS(KERNA_BOOL, kerna_arg_int(1), uint8_t, 1);
  FILLS(KERNA_INT8, kerna_arg_int(-128), int8_t, -128);
  FILLS(KERNA_INT16, kerna_arg_int(-1234), int16_t, -1234);
  FILLS(KERNA_INT32, kerna_arg_uint(0x01020304), int32_t, 0x01020304);
  FILLS(KERNA_INT64, kerna_arg_int(INT64_MIN + 1), int64_t, INT64_MIN + 1);
  FILLS(KERNA_UINT8, kerna_arg_int(255), uint8_t, 255);
  FILLS(KERNA_UINT16, VALUE(KERNA_INT8, int8_t, 7), uint16_t, 7);
  FILLS(KERNA_UINT32, kerna_arg_int(UINT32_MAX), uint32_t, UINT32_MAX);
  FILLS(KERNA_UINT64, kerna_arg_uint(UINT64_MAX - 1), uint64_t, UINT64_MAX - 1);
  FILLS(KERNA_FLOAT32, kerna_arg_float(-0.0), float, -0.0F);
  FILLS(KERNA_FLOAT64, kerna_arg_float(0.1), double, 0.1);
  FILLS(KERNA_COMPLEX64, kerna_arg_int(3), float, 3, 0);
  FILLS(KERNA_COMPLEX128, kerna_arg_value(KERNA_COMPLEX64, (float[]){1, -2}, 8), double, 1, -2);
}

TEST(fill_rounds_to_the_nearest_half_precision_number) {
  FILLS(KERNA_FLOAT16, kerna_arg_float(0.1), uint16_t, 0x2E66);
  FILLS(KERNA_FLOAT16, kerna_arg_int(-65504), uint16_t, 0xFBFF);
  FILLS(KERNA_FLOAT16, kerna_arg_float(0x3p-24), uint16_t, 3);  // Subnormal.
  FILLS(KERNA_FLOAT16, kerna_arg_int(2049), uint16_t, 0x6800);  // A tie goes to the even one.
  FILLS(KERNA_FLOAT16, kerna_arg_int(2051), uint16_t, 0x6802);
  FILLS(KERNA_FLOAT16, kerna_arg_float(2049 + 0x1p-30), uint16_t, 0x6801);  // Not rounded twice.
  FILLS(KERNA_BFLOAT16, kerna_arg_float(0.1), uint16_t, 0x3DCD);
  FILLS(KERNA_BFLOAT16, kerna_arg_int(257), uint16_t, 0x4380);
  FILLS(KERNA_BFLOAT16, kerna_arg_float(257 + 0x1p-30), uint16_t, 0x4381);
}

TEST(fill_repeats_a_record_of_any_size) {
  const size_t sizes[] = {1, 3, 8, 12, 32, 129, 1000, 5000};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    const void* record = random_bytes(sizes[i]);
    expect_fill(KERNA_RECORD, sizes[i], kerna_arg_value(KERNA_RECORD, record, sizes[i]), record);
  }
}

TEST(fill_refuses_what_does_not_fit_and_changes_nothing) {
  kerna_array ints = new_ints(4, 1);
  kerna_array records = new_array_with(ARRAY_OPTIONS(.item_bytes = 12), KERNA_RECORD, SHAPE(2));
  EXPECT_FAILS(kerna_array_fill(ints, kerna_arg_uint(1U << 31), NULL), KERNA_ERROR_VALUE,
               "2147483648", "int32");
  EXPECT(kerna_array_fill(ints, kerna_arg_float(0.5), NULL) != KERNA_OK, "0.5 became an integer");
  EXPECT_FAILS(kerna_array_fill(ints, kerna_arg_array(ints), NULL), KERNA_ERROR_TYPE);
  EXPECT_FAILS(kerna_array_fill(new_array(KERNA_BOOL, SHAPE(1)), kerna_arg_int(2), NULL),
               KERNA_ERROR_VALUE, "bool");
  EXPECT_FAILS(kerna_array_fill(new_array(KERNA_FLOAT16, SHAPE(1)), kerna_arg_int(65520), NULL),
               KERNA_ERROR_VALUE, "float16");
  EXPECT_FAILS(kerna_array_fill(records, VALUE(KERNA_RECORD, uint64_t, 1), NULL), KERNA_ERROR_TYPE,
               "12", "8");
  EXPECT_FAILS(kerna_array_fill(records, kerna_arg_int(1), NULL), KERNA_ERROR_TYPE, "record");
  EXPECT_ALL(ints, 1);
}

TEST(a_copy_goes_index_by_index_whatever_the_orders_and_element_size) {
  const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16, 40};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    in_case("%zu bytes", sizes[i]);
    const size_t bytes = sizes[i] * 37 * 5 * 70;
    const void* host = random_bytes(bytes);
    kerna_array rows =
        new_array_with(ARRAY_OPTIONS(.item_bytes = sizes[i]), KERNA_RECORD, SHAPE(37, 5, 70));
    kerna_array columns =
        new_array_with(ARRAY_OPTIONS(.order = KERNA_COLUMN_MAJOR, .item_bytes = sizes[i]),
                       KERNA_RECORD, SHAPE(37, 5, 70));
    ASSERT_OK(kerna_array_upload(rows, host, bytes));
    ASSERT_OK(kerna_array_copy(columns, rows, NULL));
    EXPECT_BYTES(downloaded(columns), host, bytes);
  }
}

TEST(a_copy_between_overlapping_views_reads_before_it_writes) {
  enum { count = 300000 };
  // For the destination, then the source: start and step.
  const int64_t cases[][4] = {{1, 1, 0, 1},          {0, 1, 1, 1}, {0, 1, 0, 1},
                              {count - 1, -1, 0, 1}, {0, 2, 0, 1}, {0, 2, 1, 2}};
  for (size_t c = 0; c < COUNT(cases); ++c) {
    in_case("case %zu", c);
    const int64_t* view = cases[c];
    const int32_t* host = random_bytes(8 * count);
    int32_t* expected = memcpy(poisoned(8 * count), host, 8 * count);
    for (int64_t i = 0; i < count; ++i)
      expected[view[0] + i * view[1]] = host[view[2] + i * view[3]];
    kerna_array array = uploaded(host, KERNA_INT32, SHAPE(2 * count));
    ASSERT_OK(kerna_array_copy(sliced(array, 0, view[0], count, view[1]),
                               sliced(array, 0, view[2], count, view[3]), NULL));
    EXPECT_BYTES(downloaded(array), expected, 8 * count);
  }
  kerna_array square = uploaded((int32_t[]){1, 2, 3, 4}, KERNA_INT32, SHAPE(2, 2));
  ASSERT_OK(kerna_array_copy(square, transposed(square), NULL));
  EXPECT_BYTES(downloaded(square), ((int32_t[]){1, 3, 2, 4}), 16);
}

TEST_ONCE(a_copy_of_another_shape_type_or_size_is_refused_showing_both) {
  kerna_array array = new_array(KERNA_INT32, SHAPE(2, 3));
  EXPECT_FAILS(kerna_array_copy(array, new_array(KERNA_INT32, SHAPE(3, 2)), NULL),
               KERNA_ERROR_VALUE, "(2, 3)", "(3, 2)");
  EXPECT_FAILS(kerna_array_copy(array, new_array(KERNA_INT32, SHAPE(6)), NULL), KERNA_ERROR_VALUE,
               "(2, 3)", "(6");
  EXPECT_FAILS(kerna_array_copy(array, new_array(KERNA_FLOAT32, SHAPE(2, 3)), NULL),
               KERNA_ERROR_TYPE, "int32", "float32");
  EXPECT_FAILS(kerna_array_copy(
                   new_array_with(ARRAY_OPTIONS(.item_bytes = 12), KERNA_RECORD, SHAPE(2)),
                   new_array_with(ARRAY_OPTIONS(.item_bytes = 20), KERNA_RECORD, SHAPE(2)), NULL),
               KERNA_ERROR_TYPE, "12", "20");
  EXPECT_FAILS(kerna_array_upload(array, random_bytes(20), 20), KERNA_ERROR_VALUE, "20", "24");
  EXPECT_FAILS(kerna_array_to_host(array, poisoned(28), 28), KERNA_ERROR_VALUE, "28", "24");
  EXPECT_BYTES(downloaded(array), poisoned(24), 24);
}
