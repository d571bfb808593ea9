// Random work on many streams gives what the same calls would give, run one after another.
#include <string.h>

#include "raw_driver.h"

enum { ARRAYS = 4, STREAMS = 3, LENGTH = 512, STEPS = 1500, GRAPH_STEPS = 4 };

struct view {
  int array;
  int64_t start, step;
};

// A fill of `to` with `value`, or where that is 0, a copy.
struct step {
  struct view to, from;
  int64_t count;
  int32_t value;
};

struct program {
  kerna_stream streams[STREAMS];
  kerna_array arrays[ARRAYS];
  int32_t expected[ARRAYS][LENGTH];
  kerna_graph graph;
  struct step recorded[GRAPH_STEPS];
};

static struct view random_view(int64_t count) {
  const int64_t steps[] = {1, 1, 1, 2, -1};
  const int64_t step = steps[random_between(0, COUNT(steps) - 1)];
  const int64_t length = (count - 1) * (step < 0 ? -step : step);
  const int64_t low = random_between(0, LENGTH - 1 - length);
  return (struct view){(int)random_between(0, ARRAYS - 1), step < 0 ? low + length : low, step};
}

static struct step random_step(void) {
  const int64_t count = random_between(1, random_between(0, 3) == 0 ? LENGTH / 2 : 16);
  const int64_t value = random_between(0, 2) == 0 ? random_between(1, INT32_MAX) : 0;
  return (struct step){random_view(count), random_view(count), count, (int32_t)value};
}

static kerna_array array_of(const struct program* program, struct view view, int64_t count) {
  return sliced(program->arrays[view.array], 0, view.start, count, view.step);
}

static int32_t* element_of(struct program* program, struct view view, int64_t index) {
  return &program->expected[view.array][view.start + index * view.step];
}

static void enqueue(const struct program* program, struct step step, kerna_stream stream) {
  kerna_array to = array_of(program, step.to, step.count);
  ASSERT_OK(step.value != 0
                ? kerna_array_fill(to, kerna_arg_int(step.value), stream)
                : kerna_array_copy(to, array_of(program, step.from, step.count), stream));
}

static void run_on_host(struct program* program, struct step step) {
  int32_t values[LENGTH];
  for (int64_t i = 0; i < step.count; ++i) {
    values[i] = step.value != 0 ? step.value : *element_of(program, step.from, i);
  }
  for (int64_t i = 0; i < step.count; ++i) *element_of(program, step.to, i) = values[i];
}

static void record_graph(struct program* program, kerna_stream stream) {
  ASSERT_OK(kerna_graph_begin(stream));
  for (int i = 0; i < GRAPH_STEPS; ++i) {
    program->recorded[i] = random_step();
    enqueue(program, program->recorded[i], stream);
  }
  program->graph = ended_graph(stream);
}

static void check_a_view(struct program* program, kerna_stream stream) {
  const struct step step = random_step();
  int32_t actual[LENGTH];
  int32_t expected[LENGTH];
  for (int64_t i = 0; i < step.count; ++i) expected[i] = *element_of(program, step.to, i);
  ASSERT_OK(kerna_array_read(array_of(program, step.to, step.count), actual, NULL, stream,
                             KERNA_FOREVER));
  if (!EXPECT_BYTES(actual, expected, 4 * (size_t)step.count)) harness_stop();
}

static void take_a_turn(struct program* program) {
  kerna_stream stream = program->streams[random_between(0, STREAMS - 1)];
  const int64_t choice = random_between(0, 99);
  if (choice < 1) {
    delay(stream);
  } else if (choice < 3) {
    record_graph(program, stream);
  } else if (choice < 5) {
    check_a_view(program, stream);
  } else if (choice < 15) {
    ASSERT_OK(kerna_graph_launch(program->graph, stream));
    for (int i = 0; i < GRAPH_STEPS; ++i) run_on_host(program, program->recorded[i]);
  } else {
    const struct step step = random_step();
    enqueue(program, step, stream);
    run_on_host(program, step);
  }
}

TEST(copies_fills_and_graphs_on_several_streams_keep_the_order_of_their_calls) {
  struct program program = {.streams = {default_stream(), new_stream(), new_stream()}};
  for (int i = 0; i < ARRAYS; ++i) {
    const kerna_memory memory = i == 0 ? KERNA_MEMORY_PINNED : KERNA_MEMORY_DEVICE;
    program.arrays[i] = new_array_with(ARRAY_OPTIONS(.memory = memory), KERNA_INT32, SHAPE(LENGTH));
  }
  memset(program.expected, POISON, sizeof program.expected);
  record_graph(&program, program.streams[1]);
  for (int turn = 0; turn < STEPS; ++turn) {
    in_case("turn %d", turn);
    take_a_turn(&program);
  }
  for (int i = 0; i < ARRAYS; ++i) {
    EXPECT_BYTES(downloaded(program.arrays[i]), program.expected[i], sizeof program.expected[i]);
  }
}
