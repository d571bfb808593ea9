// Views, held against a model that knows no strides: a plain list of which element is where.
#include <string.h>

#include "fixtures.h"

enum { max_dims = 5, max_count = 6 * 6 * 6 * 6 };

struct model {
  uint32_t ndim;
  int64_t shape[max_dims];
  int64_t count;
  int32_t places[max_count];  // in row-major order, each element's place in the whole array
};

static void unravel(const struct model* model, kerna_order order, int64_t flat, int64_t* index) {
  for (uint32_t i = 0; i < model->ndim; ++i) {
    const uint32_t axis = order == KERNA_ROW_MAJOR ? model->ndim - 1 - i : i;
    index[axis] = flat % model->shape[axis];
    flat /= model->shape[axis];
  }
}

static int64_t ravel(const struct model* model, const int64_t* index) {
  int64_t flat = 0;
  for (uint32_t axis = 0; axis < model->ndim; ++axis)
    flat = flat * model->shape[axis] + index[axis];
  return flat;
}

static kerna_array random_slice(kerna_array array, struct model* model) {
  const struct model old = *model;
  const uint32_t axis = random_between(0, old.ndim - 1);
  const int64_t start = random_between(0, old.shape[axis] - 1);
  const int64_t step = random_between(1, 2) * (2 * start < old.shape[axis] ? 1 : -1);
  const int64_t most = 1 + (step > 0 ? old.shape[axis] - 1 - start : -start) / step;
  model->shape[axis] = most > 1 ? random_between(most - 1, most) : 1;
  model->count = old.count / old.shape[axis] * model->shape[axis];
  for (int64_t i = 0, index[max_dims]; i < model->count; ++i) {
    unravel(model, KERNA_ROW_MAJOR, i, index);
    index[axis] = start + step * index[axis];
    model->places[i] = old.places[ravel(&old, index)];
  }
  return sliced(array, axis, start, model->shape[axis], step);
}

static kerna_array random_select(kerna_array array, struct model* model) {
  const struct model old = *model;
  const uint32_t axis = random_between(0, old.ndim - 1);
  const int64_t chosen = random_between(0, old.shape[axis] - 1);
  model->count = 0;
  for (int64_t i = 0, index[max_dims]; i < old.count; ++i) {
    unravel(&old, KERNA_ROW_MAJOR, i, index);
    if (index[axis] == chosen) model->places[model->count++] = old.places[i];
  }
  memcpy(model->shape + axis, old.shape + axis + 1, 8 * (--model->ndim - axis));
  return selected(array, axis, chosen);
}

static kerna_array random_transpose(kerna_array array, struct model* model) {
  const struct model old = *model;
  uint32_t axes[max_dims] = {0};
  for (uint32_t i = 0; i < old.ndim; ++i) {
    const int64_t other = random_between(0, i);
    axes[i] = axes[other];
    axes[other] = i;
  }
  for (uint32_t i = 0; i < old.ndim; ++i) model->shape[i] = old.shape[axes[i]];
  for (int64_t i = 0, index[max_dims], source[max_dims]; i < old.count; ++i) {
    unravel(model, KERNA_ROW_MAJOR, i, index);
    for (uint32_t axis = 0; axis < old.ndim; ++axis) source[axes[axis]] = index[axis];
    model->places[i] = old.places[ravel(&old, source)];
  }
  ASSERT_OK(kerna_array_transpose(array, axes, &array));
  return own_array(array);
}

// Whether one step along an axis always moves by the same amount.
static bool can_be_a_view(const struct model* model) {
  for (int64_t i = 0, index[max_dims]; i < model->count; ++i) {
    unravel(model, KERNA_ROW_MAJOR, i, index);
    int64_t place = model->places[0];
    for (int64_t axis = model->ndim, unit = 1; axis-- > 0; unit *= model->shape[axis]) {
      if (index[axis] > 0) place += index[axis] * (model->places[unit] - model->places[0]);
    }
    if (place != model->places[i]) return false;
  }
  return true;
}

static kerna_array random_reshape(kerna_array array, struct model* model) {
  const struct model old = *model;
  const kerna_order order = (kerna_order)random_between(0, 1);
  model->ndim = random_between(1, max_dims);
  for (int64_t axis = 0, left = old.count; axis < model->ndim; left /= model->shape[axis++]) {
    model->shape[axis] = axis + 1 == model->ndim ? left : random_between(1, left);
    while (left % model->shape[axis] != 0) --model->shape[axis];
  }
  for (int64_t i = 0, from[max_dims], to[max_dims]; i < old.count; ++i) {
    unravel(&old, order, i, from);
    unravel(model, order, i, to);
    model->places[ravel(model, to)] = old.places[ravel(&old, from)];
  }
  int64_t shape[max_dims];
  memcpy(shape, model->shape, sizeof shape);
  if (random_between(0, 1)) shape[random_between(0, model->ndim - 1)] = -1;
  kerna_array view = NULL;
  const kerna_status status = kerna_array_reshape(array, model->ndim, shape, order, &view);
  if (can_be_a_view(model)) {
    ASSERT_OK(status);
    return own_array(view);
  }
  EXPECT_FAILS(status, KERNA_ERROR_UNSUPPORTED, "copy");
  *model = old;
  return array;
}

// Sets the view's elements, in one of the three ways, and the model's likewise.
static void write_through(kerna_array view, const struct model* model, int32_t* whole) {
  int32_t* values = random_bytes(4 * model->count);
  const int64_t way = random_between(0, 2);
  if (way == 0) {
    ASSERT_OK(kerna_array_fill(view, kerna_arg_int(values[0]), NULL));
  } else if (way == 1) {
    ASSERT_OK(
        kerna_array_copy(view, uploaded(values, KERNA_INT32, model->ndim, model->shape), NULL));
  } else {
    ASSERT_OK(kerna_array_upload(view, values, 4 * model->count));
  }
  const kerna_order order = way == 2 ? info_of(view).order : KERNA_ROW_MAJOR;
  for (int64_t i = 0, index[max_dims]; i < model->count; ++i) {
    unravel(model, order, i, index);
    whole[model->places[ravel(model, index)]] = values[way == 0 ? 0 : i];
  }
}

TEST(random_chains_of_views_read_and_write_the_right_elements) {
  kerna_array (*const steps[])(kerna_array, struct model*) = {
      random_reshape, random_transpose, random_slice, random_slice, random_select};
  for (int round = 0; round < 300; ++round) {
    in_case("round %d", round);
    struct model model = {.ndim = random_between(1, 4), .count = 1};
    for (uint32_t axis = 0; axis < model.ndim; ++axis)
      model.count *= model.shape[axis] = random_between(2, 6);
    const int64_t count = model.count;
    for (int32_t i = 0; i < count; ++i) model.places[i] = i;
    int32_t* expected = memcpy(poisoned(4 * count), model.places, 4 * count);
    kerna_array whole = uploaded(expected, KERNA_INT32, model.ndim, model.shape);

    kerna_array view = whole;
    for (int64_t left = random_between(1, 5); left > 0; --left) {
      view = steps[random_between(0, model.ndim > 0 ? 4 : 1)](view, &model);
      const kerna_array_info info = info_of(view);
      ASSERT(info.ndim == model.ndim && EXPECT_BYTES(info.shape, model.shape, 8 * model.ndim),
             "wrong shape");
      ASSERT(EXPECT_BYTES(downloaded(view), model.places, 4 * model.count), "wrong elements");
    }
    write_through(view, &model, expected);
    EXPECT_BYTES(downloaded(whole), expected, 4 * count);
    end_owned();
  }
}

TEST_ONCE(a_view_reports_its_order_and_whether_it_is_dense) {
  kerna_array matrix = new_array(KERNA_INT32, SHAPE(3, 4));
  const kerna_array_info flipped = info_of(transposed(matrix));
  assert_true(flipped.order == KERNA_COLUMN_MAJOR && flipped.is_contiguous);
  const kerna_array_info columns = info_of(transposed(sliced(matrix, 1, 3, 2, -2)));
  assert_true(columns.order == KERNA_COLUMN_MAJOR && !columns.is_contiguous);
  EXPECT_BYTES(columns.strides, STRIDES(-8, 16), 16);
  assert_true(info_of(sliced(matrix, 0, 1, 1, 5)).is_contiguous);
}

TEST(a_broadcast_view_repeats_and_is_read_only) {
  kerna_array column = uploaded((int32_t[]){1, 2}, KERNA_INT32, SHAPE(2, 1));
  kerna_array view = broadcast(column, SHAPE(2, 2, 3));
  kerna_array copy = new_array(KERNA_INT32, SHAPE(2, 2, 3));
  ASSERT_OK(kerna_array_copy(copy, view, NULL));
  const int32_t expected[] = {1, 1, 1, 2, 2, 2, 1, 1, 1, 2, 2, 2};
  EXPECT_BYTES(downloaded(view), expected, sizeof expected);
  EXPECT_BYTES(downloaded(copy), expected, sizeof expected);
  assert_true(info_of(selected(transposed(view), 0, 0)).is_read_only);
  EXPECT_FAILS(kerna_array_fill(view, kerna_arg_int(0), NULL), KERNA_ERROR_VALUE, "read-only");
  EXPECT_FAILS(kerna_array_copy(view, copy, NULL), KERNA_ERROR_VALUE, "read-only");
  EXPECT_FAILS(kerna_array_upload(view, expected, sizeof expected), KERNA_ERROR_VALUE, "read-only");
  EXPECT_OK(kerna_array_fill(column, kerna_arg_int(5), NULL));
  EXPECT_ALL(view, 5);
}

TEST_ONCE(reinterpreting_keeps_the_bytes_and_resizes_the_fastest_axis) {
  const char* host = random_bytes(48);
  kerna_array matrix = uploaded(host, KERNA_INT32, SHAPE(3, 4));
  kerna_array wide = reinterpreted(sliced(matrix, 0, 2, 1, 1), KERNA_FLOAT64);
  EXPECT_BYTES(info_of(wide).shape, STRIDES(1, 2), 16);
  EXPECT_BYTES(downloaded(wide), host + 32, 16);
  EXPECT_BYTES(info_of(reinterpreted(selected(matrix, 1, 0), KERNA_FLOAT32)).strides, STRIDES(16),
               8);
  kerna_array view = NULL;
  ASSERT_OK(
      kerna_array_reinterpret(transposed(matrix), KERNA_RECORD, 2, KERNA_COLUMN_MAJOR, &view));
  EXPECT_BYTES(info_of(own_array(view)).shape, STRIDES(8, 3), 16);
  EXPECT_BYTES(downloaded(transposed(view)), host, 48);

  EXPECT_FAILS(kerna_array_reinterpret(matrix, KERNA_RECORD, 12, KERNA_ROW_MAJOR, &view),
               KERNA_ERROR_VALUE, "12");
  EXPECT_FAILS(kerna_array_reinterpret(matrix, KERNA_RECORD, 0, KERNA_ROW_MAJOR, &view),
               KERNA_ERROR_VALUE, "record");
  EXPECT_FAILS(kerna_array_reinterpret(matrix, KERNA_INT8, 0, KERNA_COLUMN_MAJOR, &view),
               KERNA_ERROR_VALUE, "dense|contiguous");
  EXPECT_FAILS(kerna_array_reinterpret(new_array(KERNA_INT32, 0, NULL), KERNA_INT8, 0,
                                       KERNA_ROW_MAJOR, &view),
               KERNA_ERROR_VALUE);
}

TEST(a_misaligned_view_can_still_be_filled_and_copied) {
  kerna_array bytes = new_array(KERNA_UINT8, SHAPE(66));
  kerna_array longs = reinterpreted(sliced(bytes, 0, 1, 64, 1), KERNA_UINT64);
  const uint64_t value = random_bits();
  ASSERT_OK(kerna_array_fill(sliced(longs, 0, 0, 4, 1), kerna_arg_uint(value), NULL));
  ASSERT_OK(kerna_array_copy(sliced(longs, 0, 7, 4, -1), sliced(longs, 0, 0, 4, 1), NULL));
  char* expected = poisoned(66);
  for (int i = 0; i < 8; ++i) memcpy(expected + 1 + 8 * i, &value, 8);
  EXPECT_BYTES(downloaded(bytes), expected, 66);
}

TEST_ONCE(a_view_that_leaves_the_array_is_refused) {
  kerna_array matrix = new_array(KERNA_INT32, SHAPE(3, 7));
  kerna_array view = NULL;
  // start, count, step. The last three come back inside the array if a product wraps round.
  const int64_t slices[][3] = {{7, 1, 1},
                               {-1, 1, 1},
                               {0, 8, 1},
                               {1, 4, 2},
                               {2, 4, -1},
                               {INT64_MAX, 2, 1},
                               {0, 5, (int64_t)1 << 62},
                               {0, 3, INT64_MIN},
                               {0, ((int64_t)1 << 62) + 1, 4}};
  for (size_t i = 0; i < COUNT(slices); ++i) {
    in_case("slice %zu", i);
    EXPECT_FAILS(kerna_array_slice(matrix, 1, slices[i][0], slices[i][1], slices[i][2], &view),
                 KERNA_ERROR_INDEX, "7");
  }
  in_case("the rest");
  EXPECT_EQUAL(info_of(sliced(matrix, 1, 7, 0, 1)).count, 0);
  EXPECT_ALL(sliced(matrix, 1, 6, 1, INT64_MAX), (int32_t)0xCDCDCDCD);
  EXPECT_FAILS(kerna_array_slice(matrix, 1, 0, -1, 1, &view), KERNA_ERROR_VALUE, "-1");
  EXPECT_FAILS(kerna_array_slice(matrix, 1, 0, 2, 0, &view), KERNA_ERROR_VALUE, "step");
  EXPECT_FAILS(kerna_array_slice(matrix, 2, 0, 1, 1, &view), KERNA_ERROR_INDEX, "axis");
  EXPECT_FAILS(kerna_array_select(matrix, 0, 3, &view), KERNA_ERROR_INDEX, "3");
  EXPECT_FAILS(kerna_array_select(matrix, 0, INT64_MIN, &view), KERNA_ERROR_INDEX);
  EXPECT_FAILS(kerna_array_select(matrix, 2, 0, &view), KERNA_ERROR_INDEX, "axis");
  EXPECT_FAILS(kerna_array_transpose(matrix, (uint32_t[]){0, 2}, &view), KERNA_ERROR_INDEX, "axis");
  EXPECT_FAILS(kerna_array_transpose(matrix, (uint32_t[]){1, 1}, &view), KERNA_ERROR_VALUE, "axis");
#define CANNOT_RESHAPE(array, shape, ...) \
  EXPECT_FAILS(kerna_array_reshape(array, shape, KERNA_ROW_MAJOR, &view), __VA_ARGS__)
  CANNOT_RESHAPE(matrix, SHAPE(4, 5), KERNA_ERROR_VALUE, "(3, 7)", "(4, 5)");
  CANNOT_RESHAPE(matrix, SHAPE(-1, 2), KERNA_ERROR_VALUE);
  CANNOT_RESHAPE(matrix, SHAPE(-1, -1), KERNA_ERROR_VALUE, "-1");
  CANNOT_RESHAPE(matrix, SHAPE(-3, -7), KERNA_ERROR_VALUE, "-3");
  CANNOT_RESHAPE(matrix, SHAPE(0, -1), KERNA_ERROR_VALUE);
  CANNOT_RESHAPE(new_array(KERNA_INT8, SHAPE(0)), SHAPE((int64_t)1 << 32, (int64_t)1 << 32),
                 KERNA_ERROR_VALUE);
  EXPECT_FAILS(kerna_array_broadcast(matrix, SHAPE(3, 14), &view), KERNA_ERROR_VALUE, "(3, 7)",
               "(3, 14)");
  EXPECT_FAILS(kerna_array_broadcast(matrix, SHAPE(7), &view), KERNA_ERROR_VALUE);
  EXPECT_FAILS(kerna_array_broadcast(matrix, SHAPE(INT64_MAX, 3, 7), &view), KERNA_ERROR_VALUE);
  assert_null(view);
}

TEST(other_strides_stay_in_the_array_and_overlapping_ones_are_read_only) {
  kerna_array matrix = uploaded((int32_t[]){0, 1, 2, 3, 4, 5, 6, 7, 8}, KERNA_INT32, SHAPE(3, 3));
  kerna_array view = NULL;
  ASSERT_OK(kerna_array_restride(matrix, SHAPE(3), STRIDES(16), &view));
  EXPECT_EQUAL(info_of(view).is_read_only, 0);
  assert_memory_equal(downloaded(view), ((int32_t[]){0, 4, 8}), 12);
  ASSERT_OK(kerna_array_release(view));
  ASSERT_OK(kerna_array_restride(matrix, SHAPE(3, 2), STRIDES(4, 4), &view));
  EXPECT_EQUAL(info_of(view).is_read_only, 1);
  assert_memory_equal(downloaded(view), ((int32_t[]){0, 1, 1, 2, 2, 3}), 24);
  ASSERT_OK(kerna_array_release(view));
  EXPECT_FAILS(kerna_array_restride(matrix, SHAPE(4), STRIDES(12), &view), KERNA_ERROR_INDEX,
               "(3, 3)");
  EXPECT_FAILS(kerna_array_restride(matrix, SHAPE(2), STRIDES(-4), &view), KERNA_ERROR_INDEX);
  EXPECT_FAILS(kerna_array_restride(matrix, SHAPE(2), NULL, &view), KERNA_ERROR_VALUE, "strides");
}

// More views than the OpenCL back end keeps sub-buffers for, each used twice.
TEST(each_of_many_rows_reaches_a_kernel_in_its_own_place) {
  enum { rows = 300, columns = 4 * BLOCK };
  kerna_array matrix = reshaped(new_ints(rows * columns, 0), SHAPE(rows, columns));
  for (int turn = 0; turn < 2 * rows; ++turn) {
    kerna_array row = selected(matrix, 0, turn % rows);
    offset(row, row, turn % rows, NULL);
  }
  const int32_t* values = downloaded(matrix);
  for (int i = 0; i < rows * columns; ++i) {
    ASSERT(values[i] == 2 * (i / columns), "element %d is %d", i, values[i]);
  }
}
