// Clusters points by k-means, with two operations. Only the centres come back to the host.
#include <kerna/kerna.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 100000, K = 4, ROUNDS = 10 };

struct point {
  float x, y;
};

static const char preamble[] =
    "struct point { float x, y; };\n"
    "struct sum { float x, y, count; };\n"
    "struct sum add(struct sum a, struct sum b) {\n"
    "  struct sum both = {a.x + b.x, a.y + b.y, a.count + b.count};\n"
    "  return both;\n"
    "}\n"
    "struct point mean(struct sum a) {\n"
    "  struct point middle = {a.x / a.count, a.y / a.count};\n"
    "  return middle;\n"
    "}\n"
    "struct sum nothing(void) {\n"
    "  struct sum zero = {0, 0, 0};\n"
    "  return zero;\n"
    "}\n";

#define POINT .dtype = KERNA_RECORD, .type = "struct point", .bytes = sizeof(struct point)

static void check(kerna_status status) {
  if (status == KERNA_OK) return;
  fprintf(stderr, "%s\n", kerna_last_error());
  exit(EXIT_FAILURE);
}

// Both operations work on a table with a row for each centre and a column for each point. The
// table is never stored: the first reduces its columns, and the second its rows.
static void cluster(kerna_context context, kerna_array points, kerna_array centres,
                    kerna_array labels) {
  const kerna_operation_options options = {.struct_size = sizeof options, .preamble = preamble};
  kerna_operation nearest, recentre;

  const kerna_operand of_nearest[] = {
      {.name = "p", POINT},
      {.name = "c", POINT},
      {"distance", KERNA_INT32, KERNA_ROLE_ARGMIN, .total_dtype = KERNA_FLOAT32},
  };
  check(kerna_operation_create(context, of_nearest, 3,
                               "float dx = p.x - c.x, dy = p.y - c.y;\n"
                               "distance = dx * dx + dy * dy;",
                               &options, &nearest));

  const kerna_operand of_recentre[] = {
      {.name = "p", POINT},
      {"label", KERNA_INT32},
      {"row", KERNA_INT32, KERNA_ROLE_INDEX, .axes = 1 << 0},
      {.name = "s",
       POINT,
       .role = KERNA_ROLE_REDUCE,
       .combine = "add(a, b)",
       .neutral = "nothing()",
       .finish = "mean(a)",
       .total_dtype = KERNA_RECORD,
       .total_type = "struct sum",
       .total_bytes = 12},
  };
  check(kerna_operation_create(context, of_recentre, 4,
                               "if (label == row) s.x = p.x, s.y = p.y, s.count = 1;", &options,
                               &recentre));

  const int64_t table[] = {K, COUNT};
  const kerna_run_options down = {.struct_size = sizeof down, .axes = 1 << 0};
  const kerna_run_options across = {
      .struct_size = sizeof across, .axes = 1 << 1, .ndim = 2, .shape = table};
  const kerna_arg p = kerna_arg_array(points), c = kerna_arg_array(centres);
  const kerna_arg label = kerna_arg_array(labels);
  for (int round = 0; round < ROUNDS; ++round) {
    check(kerna_operation_run(nearest, &down, (kerna_arg[]){p, c, label}, 3, NULL));
    check(kerna_operation_run(recentre, &across, (kerna_arg[]){p, label, c}, 3, NULL));
  }
  check(kerna_operation_release(nearest));
  check(kerna_operation_release(recentre));
}

static float noise(void) { return (float)rand() / (float)RAND_MAX * 2 - 1; }

int main(void) {
  kerna_device device;
  kerna_context context;
  check(kerna_device_find(NULL, &device));
  check(kerna_context_create(device, &context));

  // Four square clouds. Their first points are the first guesses, so no cluster is ever empty.
  const struct point truth[K] = {{0, 0}, {5, 1}, {-2, 6}, {7, -4}};
  static struct point host[COUNT];
  for (int i = 0; i < COUNT; ++i) {
    host[i] = (struct point){truth[i % K].x + noise(), truth[i % K].y + noise()};
  }

  const kerna_array_options records = {.struct_size = sizeof records, .item_bytes = sizeof *host};
  kerna_array points, centres, labels;
  check(kerna_array_empty(context, KERNA_RECORD, 1, (int64_t[]){COUNT}, &records, &points));
  check(kerna_array_empty(context, KERNA_RECORD, 2, (int64_t[]){K, 1}, &records, &centres));
  check(kerna_array_empty(context, KERNA_INT32, 1, (int64_t[]){COUNT}, NULL, &labels));
  check(kerna_array_upload(points, host, sizeof host));
  check(kerna_array_upload(centres, host, sizeof truth));

  cluster(context, points, centres, labels);

  struct point found[K];
  check(kerna_array_to_host(centres, found, sizeof found));
  int right = 0;
  for (int k = 0; k < K; ++k) {
    const float dx = found[k].x - truth[k].x, dy = found[k].y - truth[k].y;
    right += dx * dx + dy * dy < 0.02F * 0.02F;
    printf("centre %d: (%.3f, %.3f), of a cloud at (%g, %g)\n", k, found[k].x, found[k].y,
           truth[k].x, truth[k].y);
  }

  check(kerna_array_release(points));
  check(kerna_array_release(centres));
  check(kerna_array_release(labels));
  check(kerna_context_release(context));
  return right == K ? EXIT_SUCCESS : EXIT_FAILURE;
}
