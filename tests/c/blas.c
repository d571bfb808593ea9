// BLAS, held against plain loops. The numbers are small integers, so every sum is exact.
#include <math.h>

#include "raw_driver.h"

enum layout { ROWS, COLUMNS, INSIDE_ROWS, INSIDE_COLUMNS, SCATTERED, BACKWARDS, LAYOUT_COUNT };

static const kerna_dtype real_types[] = {KERNA_FLOAT32, KERNA_FLOAT64};

static const double* values_of(kerna_array array) {
  const void* elements = downloaded(array);
  const kerna_array_info info = info_of(array);
  double* values = poisoned(8 * info.count);
  for (uint64_t i = 0; i < info.count; ++i) {
    values[i] =
        info.dtype == KERNA_FLOAT32 ? ((const float*)elements)[i] : ((const double*)elements)[i];
  }
  return values;
}

static kerna_array random_array(kerna_dtype dtype, int64_t rows, int64_t columns) {
  void* host = poisoned(8 * rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    if (dtype == KERNA_FLOAT32) {
      ((float*)host)[i] = (float)random_between(-9, 9);
    } else {
      ((double*)host)[i] = (double)random_between(-9, 9);
    }
  }
  return uploaded(host, dtype, SHAPE(rows, columns));
}

static kerna_array matrix(kerna_dtype dtype, enum layout layout, int64_t rows, int64_t columns) {
  if (layout == COLUMNS || layout == INSIDE_COLUMNS)
    return transposed(matrix(dtype, layout - 1, columns, rows));
  if (layout == ROWS) return random_array(dtype, rows, columns);
  kerna_array whole = random_array(dtype, 2 * rows + 1, 3 * columns + 1);
  if (layout == INSIDE_ROWS) return sliced(sliced(whole, 0, 1, rows, 1), 1, 1, columns, 1);
  if (layout == SCATTERED) return sliced(sliced(whole, 0, 0, rows, 2), 1, 1, columns, 3);
  return sliced(sliced(whole, 0, rows, rows, -1), 1, columns, columns, -1);
}

static kerna_array vector(kerna_dtype dtype, enum layout layout, int64_t count) {
  return selected(matrix(dtype, layout, 2, count), 0, 1);
}

// alpha * a @ b + beta * c, where a has `inner` columns.
static const double* product(double alpha, kerna_array a, kerna_array b, double beta, kerna_array c,
                             int64_t rows, int64_t inner, int64_t columns) {
  const double *left = values_of(a), *right = values_of(b), *old = values_of(c);
  double* result = poisoned(8 * rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    double sum = 0;
    for (int64_t k = 0; k < inner; ++k)
      sum += left[i / columns * inner + k] * right[k * columns + i % columns];
    result[i] = alpha * sum + (beta == 0 ? 0 : beta * old[i]);
  }
  return result;
}

static void expect_values(kerna_array array, const double* expected) {
  const double* got = values_of(array);
  for (uint64_t i = 0; i < info_of(array).count; ++i) {
    if (!EXPECT(got[i] == expected[i], "element %lu is %g, not %g", i, got[i], expected[i])) return;
  }
}

static void expect_matmul(double alpha, kerna_array a, kerna_array b, double beta, kerna_array c) {
  const double* expected =
      product(alpha, a, b, beta, c, info_of(a).shape[0], info_of(a).shape[1], info_of(b).shape[1]);
  if (EXPECT_OK(kerna_blas_matmul(alpha, a, b, beta, c, NULL))) expect_values(c, expected);
}

static void expect_gemv(double alpha, kerna_array a, kerna_array x, double beta, kerna_array y) {
  const double* expected =
      product(alpha, a, x, beta, y, info_of(a).shape[0], info_of(a).shape[1], 1);
  if (EXPECT_OK(kerna_blas_gemv(alpha, a, x, beta, y, NULL))) expect_values(y, expected);
}

static void expect_dot(kerna_array x, kerna_array y, kerna_array result) {
  const double* expected = product(1, x, y, 0, result, 1, info_of(x).shape[0], 1);
  if (EXPECT_OK(kerna_blas_dot(x, y, result, NULL))) expect_values(result, expected);
}

static void expect_axpy(double alpha, kerna_array x, kerna_array y) {
  const double* added = values_of(x);
  double* expected = (double*)values_of(y);
  for (uint64_t i = 0; i < info_of(y).count; ++i) expected[i] += alpha * added[i];
  if (EXPECT_OK(kerna_blas_axpy(alpha, x, y, NULL))) expect_values(y, expected);
}

TEST(matmul_is_right_in_every_layout) {
  for (int layouts = 0; layouts < LAYOUT_COUNT * LAYOUT_COUNT * LAYOUT_COUNT; ++layouts) {
    const enum layout a = layouts % LAYOUT_COUNT, b = layouts / LAYOUT_COUNT % LAYOUT_COUNT,
                      c = layouts / LAYOUT_COUNT / LAYOUT_COUNT;
    in_case("layouts %d, %d and %d", a, b, c);
    expect_matmul(2, matrix(KERNA_FLOAT32, a, 5, 7), matrix(KERNA_FLOAT32, b, 7, 3),
                  layouts % 5 - 1, matrix(KERNA_FLOAT32, c, 5, 3));
    end_owned();
  }
  expect_matmul(0.5, matrix(KERNA_FLOAT64, INSIDE_ROWS, 33, 70),
                matrix(KERNA_FLOAT64, ROWS, 70, 21), 3, matrix(KERNA_FLOAT64, SCATTERED, 33, 21));
}

TEST(gemv_dot_and_axpy_are_right_in_every_layout) {
  for (size_t t = 0; t < COUNT(real_types); ++t) {
    const kerna_dtype type = real_types[t];
    for (enum layout first = 0; first < LAYOUT_COUNT; ++first) {
      for (enum layout second = 0; second < LAYOUT_COUNT; ++second) {
        in_case("%s, layouts %d and %d", kerna_dtype_name(type), first, second);
        expect_gemv(2, matrix(type, first, 5, 7), vector(type, second, 7), -1,
                    vector(type, (first + second) % LAYOUT_COUNT, 5));
        expect_dot(vector(type, first, 301), vector(type, second, 301), vector(type, second, 1));
        expect_axpy(-3, vector(type, first, 301), vector(type, second, 301));
        expect_axpy(0.5, matrix(type, first, 5, 7), matrix(type, second, 5, 7));
        end_owned();
      }
    }
  }
}

TEST(extents_of_one_or_zero_and_broadcast_operands_work) {
  const kerna_dtype type = KERNA_FLOAT32;
  const int64_t sizes[][3] = {{1, 4, 3}, {4, 1, 3}, {4, 3, 1}, {1, 1, 1},
                              {0, 3, 4}, {3, 4, 0}, {3, 0, 4}};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    for (enum layout layout = 0; layout < LAYOUT_COUNT; ++layout) {
      const int64_t m = sizes[i][0], k = sizes[i][1], n = sizes[i][2];
      in_case("%ld by %ld by %ld, layout %d", m, k, n, layout);
      expect_matmul(1, matrix(type, layout, m, k), matrix(type, layout, k, n), layout % 3,
                    matrix(type, layout, m, n));
      expect_gemv(1, matrix(type, layout, m, k), vector(type, layout, k), layout % 3,
                  vector(type, layout, m));
      expect_dot(vector(type, layout, k), vector(type, layout, k), new_array(type, 0, NULL));
      expect_axpy(2, matrix(type, layout, m, k), matrix(type, layout, m, k));
    }
  }
  in_case("broadcast");
  kerna_array repeated = broadcast(vector(type, ROWS, 1), SHAPE(4));
  expect_matmul(1, broadcast(vector(type, ROWS, 4), SHAPE(3, 4)), matrix(type, ROWS, 4, 2), 0,
                matrix(type, ROWS, 3, 2));
  expect_gemv(1, matrix(type, ROWS, 3, 4), repeated, 0, vector(type, ROWS, 3));
  expect_dot(repeated, vector(type, ROWS, 4), vector(type, ROWS, 1));
  expect_axpy(2, repeated, vector(type, ROWS, 4));
}

TEST(with_beta_zero_the_old_result_is_not_read) {
  const kerna_dtype type = KERNA_FLOAT32;
  for (int64_t inner = 0; inner <= 4; inner += 4) {
    kerna_array c = matrix(type, ROWS, 3, 2), y = vector(type, ROWS, 3);
    ASSERT_OK(kerna_array_fill(c, kerna_arg_float(NAN), NULL));
    ASSERT_OK(kerna_array_fill(y, kerna_arg_float(NAN), NULL));
    expect_matmul(1, matrix(type, ROWS, 3, inner), matrix(type, ROWS, inner, 2), 0, c);
    expect_gemv(1, matrix(type, ROWS, 3, inner), vector(type, ROWS, inner), 0, y);
  }
}

TEST(the_result_may_overlap_an_operand) {
  kerna_array square = matrix(KERNA_FLOAT32, ROWS, 70, 70);
  kerna_array x = vector(KERNA_FLOAT32, ROWS, 70);
  expect_gemv(1, square, x, 1, x);
  expect_gemv(1, square, vector(KERNA_FLOAT32, ROWS, 70), 0, selected(square, 1, 0));
  square = matrix(KERNA_FLOAT32, ROWS, 70, 70);
  expect_matmul(1, square, transposed(square), 2, square);
  expect_axpy(1, transposed(square), square);
  x = vector(KERNA_FLOAT32, ROWS, 5001);
  expect_axpy(2, sliced(x, 0, 0, 5000, 1), sliced(x, 0, 1, 5000, 1));
  expect_axpy(1, x, x);
  expect_dot(x, x, selected(x, 0, 3));
}

TEST(blas_keeps_stream_order_does_not_wait_and_can_be_recorded) {
  const kerna_dtype type = KERNA_FLOAT32;
  kerna_array a = matrix(type, ROWS, 3, 3), c = matrix(type, SCATTERED, 3, 3);
  kerna_array x = vector(type, ROWS, 3), y = vector(type, ROWS, 3), result = vector(type, ROWS, 1);
  kerna_stream stream = new_stream();
  kerna_graph graph = NULL;
  for (int round = 1; round <= 4; ++round) {
    in_case("round %d", round);
    struct gate* gate = round == 2 ? close_gate(default_stream()) : NULL;
    ASSERT_OK(kerna_array_fill(a, kerna_arg_int(round), NULL));
    ASSERT_OK(kerna_array_fill(x, kerna_arg_int(1), NULL));
    if (round == 3) ASSERT_OK(kerna_graph_begin(stream));
    if (round <= 3) {
      ASSERT_OK(kerna_blas_matmul(1, a, a, 0, c, stream));
      ASSERT_OK(kerna_blas_gemv(1, c, x, 0, y, stream));
      ASSERT_OK(kerna_blas_axpy(2, x, y, stream));
      ASSERT_OK(kerna_blas_dot(x, y, result, stream));
    }
    if (round == 3) graph = ended_graph(stream);
    if (graph) ASSERT_OK(kerna_graph_launch(graph, round == 3 ? stream : new_stream()));
    if (gate) OPEN_GATE(gate);
    EXPECT_EQUAL(*values_of(result), 3 * (9 * round * round + 2));
  }
}

TEST_ONCE(operands_that_do_not_match_are_refused_showing_both) {
  const kerna_dtype type = KERNA_FLOAT32;
  kerna_array a = matrix(type, ROWS, 2, 3), b = matrix(type, ROWS, 3, 4),
              c = matrix(type, ROWS, 2, 4);
  kerna_array x = vector(type, ROWS, 3), y = vector(type, ROWS, 2), ints = new_ints(3, 0);
  EXPECT_FAILS(kerna_blas_matmul(1, a, c, 0, c, NULL), KERNA_ERROR_VALUE, "(2, 3)", "(2, 4)");
  EXPECT_FAILS(kerna_blas_matmul(1, a, b, 0, b, NULL), KERNA_ERROR_VALUE, "(2, 4)", "(3, 4)");
  EXPECT_FAILS(kerna_blas_matmul(1, a, x, 0, y, NULL), KERNA_ERROR_VALUE, "(3");
  EXPECT_FAILS(kerna_blas_matmul(1, a, matrix(KERNA_FLOAT64, ROWS, 3, 4), 0, c, NULL),
               KERNA_ERROR_TYPE, "float32", "float64");
  EXPECT_FAILS(kerna_blas_matmul(1, a, b, 0, broadcast(c, SHAPE(2, 4)), NULL), KERNA_ERROR_VALUE,
               "read-only");
  EXPECT_FAILS(kerna_blas_gemv(1, b, x, 0, x, NULL), KERNA_ERROR_VALUE, "(3, 4)", "(3");
  EXPECT_FAILS(kerna_blas_gemv(1, a, x, 0, x, NULL), KERNA_ERROR_VALUE, "(2", "(3");
  EXPECT_FAILS(kerna_blas_dot(x, y, selected(x, 0, 0), NULL), KERNA_ERROR_VALUE, "(3", "(2");
  EXPECT_FAILS(kerna_blas_dot(x, x, y, NULL), KERNA_ERROR_VALUE, "(2");
  EXPECT_FAILS(kerna_blas_axpy(1, x, y, NULL), KERNA_ERROR_VALUE, "(3", "(2");
  EXPECT_FAILS(kerna_blas_axpy(0.5, ints, ints, NULL), KERNA_ERROR_VALUE, "alpha", "whole");
  const kerna_arg one = kerna_arg_int(1), i = kerna_arg_value(KERNA_COMPLEX64, (float[]){0, 1}, 8);
  kerna_array records = new_array_with(ARRAY_OPTIONS(.item_bytes = 4), KERNA_RECORD, SHAPE(3));
  EXPECT_FAILS(kerna_blas_axpby(one, records, one, records, NULL), KERNA_ERROR_TYPE, "record");
  EXPECT_FAILS(kerna_blas_axpby(one, x, i, x, NULL), KERNA_ERROR_TYPE, "beta", "complex64");
  EXPECT_FAILS(kerna_blas_gemm(kerna_arg_array(a), a, b, one, c, 0, NULL), KERNA_ERROR_TYPE,
               "alpha");
  EXPECT_FAILS(kerna_blas_gemm(one, a, b, one, c, 4, NULL), KERNA_ERROR_VALUE, "conjugate");
  EXPECT_FAILS(kerna_blas_gemm(one, broadcast(a, SHAPE(2, 2, 3)), broadcast(b, SHAPE(3, 3, 4)), one,
                               c, 0, NULL),
               KERNA_ERROR_VALUE, "(2, 2, 3)", "(3, 3, 4)");
}

TEST(operands_and_results_may_be_pinned) {
  kerna_array pinned =
      new_array_with(ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED), KERNA_FLOAT32, SHAPE(3, 4, 4));
  ASSERT_OK(
      kerna_array_copy(reshaped(pinned, SHAPE(12, 4)), matrix(KERNA_FLOAT32, ROWS, 12, 4), NULL));
  expect_matmul(1, selected(pinned, 0, 0), selected(pinned, 0, 2), 2, selected(pinned, 0, 1));
}

TEST(calls_on_several_streams_do_not_share_a_workspace) {
  enum { stream_count = 4, count = 1 << 18 };
  kerna_array xs[stream_count];
  kerna_array results = new_array(KERNA_FLOAT32, SHAPE(stream_count, 10));
  kerna_stream streams[stream_count];
  for (int i = 0; i < stream_count; ++i) {
    streams[i] = new_stream();
    xs[i] = new_array(KERNA_FLOAT32, SHAPE(count));
    ASSERT_OK(kerna_array_fill(xs[i], kerna_arg_int(i + 1), NULL));
  }
  double expected[stream_count][10];
  for (int call = 0; call < 10 * stream_count; ++call) {
    const int i = call % stream_count, round = call / stream_count;
    ASSERT_OK(
        kerna_blas_dot(xs[i], xs[i], selected(selected(results, 0, i), 0, round), streams[i]));
    expected[i][round] = (double)count * (i + 1) * (i + 1);
  }
  expect_values(results, expected[0]);
}
