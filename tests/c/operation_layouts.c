// Map, reduce and scan over each kind of layout, held against plain loops. With KERNA_OPS_PLANS, a
// CPU runs these as a GPU would. KERNA_TEST_SWEEP=1 adds cases at random.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "operations.h"

// A layout has a letter for each axis, from the slowest in memory to the fastest: "ab" is
// row-major, and "ba" column-major. A capital reverses that axis, a "2" after it takes every second
// element, and a "1" broadcasts it. A "+" in front starts one element into the memory.
struct layout_case {
  uint32_t ndim;
  int64_t shape[4];
  uint32_t axes;
  const char *x, *y, *out;
};

static int64_t count_of(uint32_t ndim, const int64_t* shape) {
  int64_t count = 1;
  for (uint32_t axis = 0; axis < ndim; ++axis) count *= shape[axis];
  return count;
}

// Of random int32 elements, from -1000 to 1000.
static kerna_array laid_out(const struct layout_case* given, const char* layout) {
  const int64_t start = *layout == '+';
  int64_t shape[4] = {0}, steps[4] = {0};
  uint32_t order[4] = {0}, ndim = 0;
  for (const char* at = layout + start; *at; ++at, ++ndim) {
    const uint32_t axis = (uint32_t)((*at | 32) - 'a');
    order[axis] = ndim;
    steps[ndim] = *at < 'a' ? -1 : 1;
    shape[ndim] = at[1] == '1' ? 1 : given->shape[axis];
    if (at[1] == '2') steps[ndim] *= 2;
    shape[ndim] *= llabs(steps[ndim]);
    at += at[1] == '1' || at[1] == '2';
  }
  const int64_t count = count_of(ndim, shape);
  int32_t* host = poisoned(4 * (count + start));
  for (int64_t i = 0; i < count + start; ++i) host[i] = (int32_t)random_between(-1000, 1000);
  kerna_array array = uploaded(host, KERNA_INT32, SHAPE(count + start));
  array = reshaped(sliced(array, 0, start, count, 1), ndim, shape);
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    array = sliced(array, axis, steps[axis] < 0 ? shape[axis] - 1 : 0,
                   shape[axis] / llabs(steps[axis]), steps[axis]);
  }
  ASSERT_OK(kerna_array_transpose(array, order, &array));
  return own_array(array);
}

static const int32_t* elements_of(const struct layout_case* given, kerna_array array) {
  return downloaded(broadcast(array, given->ndim, given->shape));
}

// Splits a flat index into one over the axes of the case, and one over the others.
static void split(const struct layout_case* given, int64_t flat, int64_t* along, int64_t* kept) {
  int64_t scales[2] = {1, 1}, parts[2] = {0, 0};
  for (uint32_t axis = given->ndim; axis-- > 0; flat /= given->shape[axis]) {
    const uint32_t side = given->axes >> axis & 1;
    parts[side] += flat % given->shape[axis] * scales[side];
    scales[side] *= given->shape[axis];
  }
  *along = parts[1];
  *kept = parts[0];
}

static const char* random_layout(uint32_t ndim, bool may_broadcast) {
  char axes[] = "abcd", layout[12] = "", *next = layout;
  const bool is_plain = random_between(0, 1);
  for (uint32_t at = 1; at < ndim && random_between(0, 1); ++at) {
    const int64_t other = random_between(0, at);
    const char held = axes[at];
    axes[at] = axes[other];
    axes[other] = held;
  }
  if (random_between(0, 5) == 0) *next++ = '+';
  for (uint32_t at = 0; at < ndim; ++at) {
    const int64_t choice = is_plain ? 3 : random_between(0, 5);
    *next++ = (char)(choice == 0 ? axes[at] - 32 : axes[at]);
    if (choice == 1) *next++ = '2';
    if (choice == 2 && may_broadcast) *next++ = '1';
  }
  return formatted("%s", layout);
}

static struct layout_case random_case(void) {
  static const int64_t extents[] = {1, 2, 3, 4, 8, 13, 32, 64, 100, 257, 1024, 5001, 40000};
  struct layout_case made = {(uint32_t)random_between(1, 4)};
  do {
    for (uint32_t axis = 0; axis < made.ndim; ++axis) {
      made.shape[axis] = extents[random_between(0, COUNT(extents) - 1)];
    }
  } while (count_of(made.ndim, made.shape) > 300000);
  made.axes = (uint32_t)random_between(1, (1 << made.ndim) - 1);
  made.x = random_layout(made.ndim, true);
  made.y = random_layout(made.ndim, true);
  made.out = random_layout(made.ndim, false);
  return made;
}

static void for_each_case(const struct layout_case* cases, size_t count, kerna_operation operation,
                          void (*check)(kerna_operation, const struct layout_case*)) {
  const size_t extra = getenv("KERNA_TEST_SWEEP") ? 60 : 0;
  for (size_t at = 0; at < count + extra; ++at) {
    const struct layout_case given = at < count ? cases[at] : random_case();
    in_case("(%ld, %ld, %ld, %ld), axes %u, %s %s %s", given.shape[0], given.shape[1],
            given.shape[2], given.shape[3], given.axes, given.x, given.y, given.out);
    check(operation, &given);
  }
}

static void check_map(kerna_operation operation, const struct layout_case* given) {
  kerna_array x = laid_out(given, given->x), y = laid_out(given, given->y);
  kerna_array out = laid_out(given, given->out);
  const int64_t count = count_of(given->ndim, given->shape);
  const int32_t *xs = elements_of(given, x), *ys = elements_of(given, y);
  int32_t* expected = downloaded(out);
  for (int64_t i = 0; i < count; ++i) expected[i] += 3 * xs[i] - ys[i];
  ASSERT_OK(kerna_operation_run(
      operation, NULL,
      ARGS(kerna_arg_array(x), kerna_arg_array(y), kerna_arg_int(3), kerna_arg_array(out)), NULL));
  EXPECT_BYTES(downloaded(out), expected, 4 * count);
}

TEST(a_map_is_right_for_each_layout) {
  static const struct layout_case cases[] = {
      {0, {0}, 0, "", "", ""},
      {1, {1}, 0, "a", "a", "a"},
      {1, {70003}, 0, "a", "a", "a"},
      {2, {100, 301}, 0, "BA", "BA", "BA"},
      {2, {3, 0}, 0, "ab", "a1b", "ab"},
      {1, {5000}, 0, "a2", "A", "+a"},
      {2, {50, 64}, 0, "a1b", "+ab1", "ab"},
      {2, {130, 203}, 0, "ab", "ba", "ab"},
      {3, {3, 40, 33}, 0, "acb", "Cab", "abc"},
  };
  kerna_operation operation = new_operation(
      OPERANDS({"x", KERNA_INT32}, {"y", KERNA_INT32}, {"k", KERNA_INT32, KERNA_ROLE_VALUE},
               {"out", KERNA_INT32, KERNA_ROLE_IN_OUT}),
      "out += k * x - y;", NULL);
  for_each_case(cases, COUNT(cases), operation, check_map);
}

static void check_reduce(kerna_operation operation, const struct layout_case* given) {
  kerna_array x = laid_out(given, given->x), out = laid_out(given, given->out), made[2];
  const uint32_t axes = given->axes ? given->axes : KERNA_NO_AXES;
  ASSERT_OK(kerna_operation_run(
      operation, RUN(.axes = axes, .keeps_axes = random_bits() & 1),
      ARGS(kerna_arg_array(x), kerna_arg_array(out), kerna_arg_null(), kerna_arg_null()), made));
  const int64_t count = count_of(given->ndim, given->shape);
  const size_t results = info_of(own_array(made[0])).count;
  const int32_t* xs = elements_of(given, x);
  int32_t *stored = poisoned(4 * count), *best = poisoned(4 * results);
  int64_t *sums = poisoned(8 * results), *positions = poisoned(8 * results);
  for (int64_t i = 0, along = 0, kept = 0; i < count; ++i) {
    split(given, i, &along, &kept);
    stored[i] = xs[i] + (int32_t)i;
    sums[kept] = (along == 0 ? 0 : sums[kept]) + xs[i] + 1;
    if (along == 0 || xs[i] > best[kept]) best[kept] = xs[i], positions[kept] = along;
  }
  EXPECT_BYTES(downloaded(out), stored, 4 * count);
  EXPECT_BYTES(downloaded(made[0]), sums, 8 * results);
  EXPECT_BYTES(downloaded(own_array(made[1])), positions, 8 * results);
}

TEST(a_reduction_is_right_for_each_layout) {
  static const struct layout_case cases[] = {
      {1, {1}, 1, "a", "", "a"},
      {1, {300007}, 1, "a", "", "a"},
      {2, {300, 400}, 1, "ab", "", "ab"},
      {2, {300, 400}, 2, "ab", "", "ab"},
      {2, {30000, 4}, 1, "ab", "", "ab"},
      {2, {3000, 4}, 2, "ab", "", "ab"},
      {2, {3, 40000}, 1, "ab", "", "ab"},
      {2, {3, 40000}, 2, "ab", "", "ab"},
      {2, {20, 12}, 0, "ab", "", "ab"},
      {3, {31, 7, 53}, 5, "Bca2", "", "abc"},
      {3, {31, 700, 5}, 2, "+abC", "", "abc"},
  };
  kerna_operation operation =
      new_operation(OPERANDS({"x", KERNA_INT32}, {"i", KERNA_INT32, KERNA_ROLE_INDEX},
                             {"out", KERNA_INT32, KERNA_ROLE_OUT},
                             {"sum", KERNA_INT64, KERNA_ROLE_REDUCE, "a + b", "0", "a + n"},
                             {"at", KERNA_INT64, KERNA_ROLE_ARGMAX, .total_dtype = KERNA_INT32}),
                    "out = x + i; sum = x; at = x;", NULL);
  for_each_case(cases, COUNT(cases), operation, check_reduce);
}

// The scan composes the functions v -> scale * v + shift, whose order matters.
static void check_scan(kerna_operation operation, const struct layout_case* given) {
  kerna_array x = laid_out(given, given->x), out = laid_out(given, given->out);
  kerna_array before = made_by(operation, RUN(.axes = given->axes),
                               ARGS(kerna_arg_array(x), kerna_arg_array(out), kerna_arg_null()));
  const int64_t count = count_of(given->ndim, given->shape);
  const int32_t* xs = elements_of(given, x);
  uint32_t *states = poisoned(4 * count), *sums = poisoned(4 * count);
  uint32_t *expected = poisoned(4 * count), *expected_before = poisoned(4 * count);
  for (int64_t i = 0, along = 0, kept = 0; i < count; ++i) {
    split(given, i, &along, &kept);
    if (along == 0) states[kept] = sums[kept] = 0;
    expected[i] = states[kept] = (uint32_t)(xs[i] | 1) * states[kept] + (uint32_t)xs[i];
    expected_before[i] = sums[kept] + (uint32_t)along;
    sums[kept] += (uint32_t)xs[i];
  }
  EXPECT_BYTES(downloaded(out), expected, 4 * count);
  EXPECT_BYTES(downloaded(before), expected_before, 4 * count);
}

TEST(a_scan_is_right_for_each_layout) {
  static const struct layout_case cases[] = {
      {1, {1}, 1, "a", "", "a"},          {1, {150003}, 1, "a", "", "a"},
      {2, {5, 3000}, 2, "aB", "", "+ab"}, {2, {300, 40}, 1, "ab", "", "ab"},
      {2, {300, 7}, 2, "ab", "", "ab"},   {3, {9, 4, 11}, 5, "cba2", "", "abc"},
  };
  kerna_operation operation = new_operation(
      OPERANDS({"x", KERNA_INT32},
               {"out", KERNA_INT32, KERNA_ROLE_SCAN, "then(a, b)", "line(1, 0)", "a.shift",
                KERNA_RECORD, .total_type = "struct line", .total_bytes = 8},
               {"before", KERNA_UINT32, KERNA_ROLE_EXCLUSIVE_SCAN, "a + b", "0", "a + n"}),
      "out = line(x | 1, x); before = x;",
      PREPARED(.preamble = "struct line { uint scale, shift; };\n"
                           "struct line line(uint scale, uint shift) {\n"
                           "  struct line made = {scale, shift};\n"
                           "  return made;\n"
                           "}\n"
                           "struct line then(struct line f, struct line g) {\n"
                           "  return line(f.scale * g.scale, f.shift * g.scale + g.shift);\n"
                           "}\n"));
  for_each_case(cases, COUNT(cases), operation, check_scan);
}

static kerna_operation float_total(kerna_role role) {
  return new_operation(OPERANDS({"x", KERNA_FLOAT32}, {"s", KERNA_FLOAT32, role, "a + b", "0"}),
                       "s = x", NULL);
}

TEST(a_long_sum_is_nearly_exact_and_the_same_at_every_run) {
  enum { count = 3000001 };
  float* host = random_floats(count);
  double exact = 0;
  for (int i = 0; i < count; ++i) exact += host[i] = fabsf(host[i]);
  const kerna_arg x = kerna_arg_array(uploaded(host, KERNA_FLOAT32, SHAPE(count)));
  kerna_operation sum = float_total(KERNA_ROLE_REDUCE);
  const float* first = downloaded(made_by(sum, NULL, ARGS(x, kerna_arg_null())));
  EXPECT(fabs(*first - exact) < 3e-7 * exact, "got %.9g for %.9g", *first, exact);
  for (int run = 0; run < 3; ++run) {
    EXPECT_BYTES(downloaded(made_by(sum, NULL, ARGS(x, kerna_arg_null()))), first, 4);
  }
}

// On a GPU, this is long enough for three levels of tiles.
TEST(large_scans_are_the_same_at_every_run) {
  enum { count = 9000001 };
  float* host = random_floats(count);
  const kerna_arg x = kerna_arg_array(uploaded(host, KERNA_FLOAT32, SHAPE(count)));
  kerna_operation scan = float_total(KERNA_ROLE_SCAN);
  const float* first = downloaded(made_by(scan, NULL, ARGS(x, kerna_arg_null())));
  double exact = 0;
  for (int i = 0; i < count; ++i) {
    exact += host[i];
    ASSERT(fabs(first[i] - exact) < 0.5, "got %.9g for %.9g at %d", first[i], exact, i);
  }
  for (int run = 0; run < 3; ++run) {
    EXPECT_BYTES(downloaded(made_by(scan, NULL, ARGS(x, kerna_arg_null()))), first,
                 4 * (size_t)count);
  }
}

TEST(large_shapes_count_past_32_bits) {
  const int64_t rows = 65539, columns = 65537, last = rows * columns - 1;
  kerna_operation operation =
      new_operation(OPERANDS({"i", KERNA_INT64, KERNA_ROLE_INDEX},
                             {"row", KERNA_INT64, KERNA_ROLE_INDEX, .axes = 1},
                             {"sum", KERNA_UINT64, KERNA_ROLE_REDUCE, "a + b", "0", "a - n"}),
                    "sum = i + row;", NULL);
  kerna_array sum =
      made_by(operation, RUN(.ndim = 2, .shape = STRIDES(rows, columns)), ARGS(kerna_arg_null()));
  const uint64_t expected = (uint64_t)(last / 2) * (uint64_t)(last + 1) +
                            (uint64_t)(rows * (rows - 1) / 2 * columns - last - 1);
  EXPECT_BYTES(downloaded(sum), &expected, 8);
}

TEST(large_scans_and_transposes_count_past_32_bits) {
  const int64_t rows = 65539, columns = 65537;
  if (tested.info.is_cpu && !getenv("KERNA_TEST_SWEEP")) skip_because("it writes 8 GiB");
  if (tested.info.max_allocation_bytes < (uint64_t)(rows * columns))
    skip_because("it needs arrays of over 4 GiB");
  kerna_operation operation = new_operation(
      OPERANDS({"s", KERNA_UINT8, KERNA_ROLE_SCAN, "a + b", "0", "a % 251", KERNA_INT64}), "s = 3;",
      NULL);
  kerna_array sums =
      made_by(operation, RUN(.ndim = 2, .shape = STRIDES(rows, columns)), ARGS(kerna_arg_null()));
  kerna_array turned = NULL;
  ASSERT_OK(kerna_array_empty(tested.context, KERNA_UINT8, SHAPE(columns, rows), NULL, &turned));
  ASSERT_OK(kerna_array_copy(own_array(turned), transposed(sums), NULL));
  const uint8_t* last_column = downloaded(selected(turned, 0, columns - 1));
  for (int64_t row = 0; row < rows; ++row) {
    ASSERT(last_column[row] == 3 * (row + 1) * columns % 251, "row %ld is wrong", row);
  }
}
