// Seeded random sequences of calls, right and wrong. Each call's status, and every value that is
// read back, must be what the model says.
#include <string.h>

#include "model.h"

enum { CALLS_IN_SEQUENCE = 500, MAX_GRAPH_STEPS = 32 };

// A bit for each status that the next call may give. None means that it must succeed.
static uint32_t faults;
static int64_t calls, refusals, reads;

static void fails_if(bool is_wrong, kerna_status status) { faults |= (uint32_t)is_wrong << status; }

// True if the call succeeded, as the model said that it would.
#define CALL(call) matches_model(__LINE__, #call, (call))

static bool matches_model(int line, const char* call, kerna_status status) {
  const uint32_t allowed = faults != 0 ? faults : 1U << KERNA_OK;
  faults = 0;
  ++calls;
  refusals += status != KERNA_OK;
  if (allowed >> status & 1) return status == KERNA_OK;
  harness_report(__FILE__, line, "%s gave %s, but the model says %s. The last error: %s", call,
                 kerna_status_name(status), kerna_status_name(__builtin_ctz(allowed)),
                 kerna_last_error());
  harness_stop();
}

static struct object use(enum kind kind) {
  const struct object object = pick(kind);
  fails_if(!object.is_live, KERNA_ERROR_HANDLE);
  return object;
}

// A stream argument, where null means the default stream of `owner`.
static struct object use_stream_for(struct object owner) {
  const struct object stream = random_between(0, 3) == 0 ? (struct object){0} : pick(STREAM);
  if (!stream.handle) return (struct object){.queue = owner.home};
  fails_if(!stream.is_live, KERNA_ERROR_HANDLE);
  return stream;
}

static struct object not_recording(struct object stream) {
  fails_if(stream.queue && stream.queue->is_recording, KERNA_ERROR_STATE);
  return stream;
}

static struct object writable(struct object array) {
  fails_if(array.view.is_read_only, KERNA_ERROR_VALUE);
  return array;
}

// ---- Making and releasing

static void make_context(void) {
  kerna_context context = NULL;
  if (CALL(kerna_context_create(tested.device, &context)))
    adopt(CONTEXT, context, (struct object){.home = new_queue()});
}

static void make_stream(void) {
  const struct object context = use(CONTEXT);
  const bool is_default = random_between(0, 2) == 0;
  kerna_stream stream = NULL;
  if (!CALL((is_default ? kerna_context_get_stream : kerna_stream_create)(context.handle, &stream)))
    return;
  adopt(STREAM, stream,
        (struct object){.home = context.home, .queue = is_default ? context.home : new_queue()});
}

static void make_event(void) {
  const struct object stream = not_recording(use(STREAM));
  kerna_event event = NULL;
  if (CALL(kerna_event_record(stream.handle, &event))) adopt(EVENT, event, (struct object){0});
}

static void make_module(void) {
  const struct object context = use(CONTEXT);
  kerna_module module = NULL;
  if (CALL(kerna_module_load(context.handle, kernel_path("small"), NULL, &module)))
    adopt(MODULE, module, context);
}

static void make_function(void) {
  const struct object module = use(MODULE);
  kerna_function function = NULL;
  if (CALL(kerna_module_declare_function(module.handle, "enumerate", "int a[:, :], int first",
                                         &function))) {
    adopt(FUNCTION, function, module);
  }
}

static void make_array(void) {
  struct object owner = use(CONTEXT);
  not_recording((struct object){.queue = owner.home});
  const int64_t sides[] = {MAX_SIDE, MAX_SIDE, MAX_SIDE, MAX_SIDE, 5, 3, 1, 0};
  const int64_t rows = sides[random_between(0, COUNT(sides) - 1)];
  owner.view = new_view(rows, MAX_SIDE);
  const kerna_order order = (kerna_order)random_between(0, 1);
  const kerna_memory memory =
      random_between(0, 1) ? KERNA_MEMORY_DEVICE : (kerna_memory)random_between(1, 2);
  kerna_array array = NULL;
  if (CALL(kerna_array_zeros(owner.handle, KERNA_INT32, 2, owner.view.shape,
                             ARRAY_OPTIONS(.order = order, .memory = memory), &array))) {
    adopt(ARRAY, array, owner);
  }
}

static kerna_status release(enum kind kind, void* handle) {
  switch (kind) {
    case CONTEXT: return kerna_context_release(handle);
    case STREAM: return kerna_stream_release(handle);
    case EVENT: return kerna_event_release(handle);
    case GRAPH: return kerna_graph_release(handle);
    case MODULE: return kerna_module_release(handle);
    case FUNCTION: return kerna_function_release(handle);
    default: return kerna_array_release(handle);
  }
}

static void release_one(enum kind kind) {
  void* handle = use(kind).handle;
  if (!CALL(release(kind, handle))) return;
  int count = 0;
  struct object* all = objects_of(kind, &count);
  for (int i = 0; i < count; ++i) all[i].is_live &= all[i].handle != handle;
}

static void release_array(void) { release_one(ARRAY); }
static void release_other(void) { release_one((enum kind)random_between(0, ARRAY - 1)); }

// ---- Views

static void slice(void) {
  struct object base = use(ARRAY);
  const int axis = (int)random_between(0, 1);
  const int64_t extent = base.view.shape[axis];
  const int64_t step = (int64_t[]){1, 1, 2, -1, -3}[random_between(0, 4)];
  const int64_t start = random_between(0, extent);
  const int64_t count = random_between(random_between(0, 7) != 0, 4);
  const int64_t last = start + (count - 1) * step;
  fails_if(count > 0 && (start >= extent || last < 0 || last >= extent), KERNA_ERROR_INDEX);
  kerna_array view = NULL;
  if (!CALL(kerna_array_slice(base.handle, (uint32_t)axis, start, count, step, &view))) return;
  base.view = slice_of(base.view, axis, start, count, step);
  adopt(ARRAY, view, base);
}

static void view_whole(void) {
  struct object base = use(ARRAY);
  const struct view old = base.view;
  kerna_array view = NULL;
  kerna_status status = KERNA_OK;
  const int64_t choice = random_between(0, 5);
  if (choice < 3) {
    base.view = (struct view){old.first,
                              {old.shape[1], old.shape[0]},
                              {old.strides[1], old.strides[0]},
                              old.is_read_only};
    status = kerna_array_transpose(base.handle, NULL, &view);
  } else if (choice < 5) {
    status = kerna_array_retain(base.handle, &view);
  } else {
    fails_if(old.shape[0] != 1 && old.shape[0] != MAX_SIDE, KERNA_ERROR_VALUE);
    base.view = (struct view){old.first,
                              {MAX_SIDE, old.shape[1]},
                              {old.shape[0] == 1 ? 0 : old.strides[0], old.strides[1]},
                              true};
    status = kerna_array_broadcast(base.handle, 2, base.view.shape, &view);
  }
  if (CALL(status)) adopt(ARRAY, view, base);
}

// A random part of a live array, with a handle of its own.
static struct object part_of(struct object array, const int64_t* shape) {
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t start = random_between(0, array.view.shape[axis] - shape[axis]);
    array.handle = sliced(array.handle, (uint32_t)axis, start, shape[axis], 1);
    array.view = slice_of(array.view, axis, start, shape[axis], 1);
  }
  return array;
}

// ---- Work

static void copy(void) {
  struct object to = writable(use(ARRAY));
  struct object from = use(ARRAY);
  const bool takes_parts = to.is_live && from.is_live && random_between(0, 7) != 0;
  if (takes_parts) {
    int64_t shape[2];
    for (int i = 0; i < 2; ++i) {
      shape[i] = to.view.shape[i] < from.view.shape[i] ? to.view.shape[i] : from.view.shape[i];
      if (shape[i] > 1 && random_between(0, 1)) shape[i] = random_between(1, shape[i]);
    }
    to = part_of(to, shape);
    from = part_of(from, shape);
  }
  fails_if(memcmp(to.view.shape, from.view.shape, sizeof to.view.shape) != 0, KERNA_ERROR_VALUE);
  const struct object stream = use_stream_for(to);
  if (CALL(kerna_array_copy(to.handle, from.handle, stream.handle)))
    submit(stream.queue, (struct step){to.view, from.view});
}

static void fill(void) {
  const struct object to = writable(use(ARRAY));
  const struct object stream = use_stream_for(to);
  const int64_t value = random_between(0, INT32_MAX + INT32_MAX / 16L);
  fails_if(value > INT32_MAX, KERNA_ERROR_VALUE);
  if (CALL(kerna_array_fill(to.handle, kerna_arg_int(value), stream.handle))) {
    submit(stream.queue, (struct step){to.view, .value = (int32_t)value});
  }
}

static void launch(void) {
  const struct object function = use(FUNCTION);
  const struct object to = writable(use(ARRAY));
  const struct object stream = use_stream_for(function);
  const int32_t first = (int32_t)random_between(0, 1 << 30);
  const kerna_arg args[] = {kerna_arg_array(to.handle), kerna_arg_int(first)};
  const uint32_t count = random_between(0, 19) == 0 ? 1 : 2;
  fails_if(count != 2, KERNA_ERROR_TYPE);
  if (CALL(kerna_launch(function.handle, CONFIG(.grid = {1}, .block = {1}, .stream = stream.handle),
                        args, count))) {
    submit(stream.queue, (struct step){to.view, .value = first, .increment = 1});
  }
}

static void upload(void) {
  const struct object to = writable(use(ARRAY));
  const struct object stream = not_recording(use_stream_for(to));
  const int32_t* values = random_bytes(sizeof(int32_t) * MAX_ELEMENTS);
  if (CALL(kerna_array_write(to.handle, values, STRIDES(4 * to.view.shape[1], 4), stream.handle,
                             KERNA_FOREVER))) {
    scatter(to.view, values);
  }
}

static void read_back(struct object array, kerna_stream stream) {
  int32_t* actual = poisoned(sizeof(int32_t) * MAX_ELEMENTS);
  int32_t* expected = poisoned(sizeof(int32_t) * MAX_ELEMENTS);
  if (CALL(kerna_array_read(array.handle, actual, STRIDES(4 * array.view.shape[1], 4), stream,
                            KERNA_FOREVER))) {
    gather(array.view, expected);
    ++reads;
  }
  if (!EXPECT_BYTES(actual, expected, sizeof(int32_t) * MAX_ELEMENTS)) harness_stop();
}

static void download(void) {
  const struct object array = use(ARRAY);
  read_back(array, not_recording(use_stream_for(array)).handle);
}

// ---- Graphs

static void begin_graph(void) {
  const struct object stream = not_recording(use(STREAM));
  if (CALL(kerna_graph_begin(stream.handle))) *stream.queue = (struct queue){.is_recording = true};
}

static void end_graph(void) {
  const struct object stream = use(STREAM);
  fails_if(stream.queue && !stream.queue->is_recording, KERNA_ERROR_STATE);
  kerna_graph graph = NULL;
  if (!CALL(kerna_graph_end(stream.handle, &graph))) return;
  stream.queue->is_recording = false;
  adopt(GRAPH, graph, (struct object){.home = stream.home, .steps = stream.queue->recorded});
}

static void launch_graph(void) {
  const struct object graph = use(GRAPH);
  if (graph.steps.count > MAX_GRAPH_STEPS) return;  // Graphs of graphs would grow exponentially.
  const struct object stream = use_stream_for(graph);
  if (!CALL(kerna_graph_launch(graph.handle, stream.handle))) return;
  for (const struct step* step = graph.steps.first; step; step = step->next)
    submit(stream.queue, *step);
}

// ---- Waiting

static void make_stream_wait(void) {
  const struct object stream = not_recording(use(STREAM));
  CALL(random_between(0, 1)
           ? kerna_stream_wait_event(stream.handle, use(EVENT).handle)
           : kerna_stream_wait_stream(stream.handle, not_recording(use(STREAM)).handle));
}

static kerna_status synchronize_context(struct object context) {
  not_recording((struct object){.queue = context.home});
  int count = 0;
  const struct object* streams = objects_of(STREAM, &count);
  for (int i = 0; i < count; ++i) {
    if (streams[i].is_live && streams[i].home == context.home) not_recording(streams[i]);
  }
  return kerna_context_synchronize(context.handle);
}

static void wait_on_host(void) {
  switch (random_between(0, 4)) {
    case 0: CALL(kerna_stream_synchronize(not_recording(use(STREAM)).handle)); break;
    case 1: CALL(kerna_event_synchronize(use(EVENT).handle)); break;
    case 2: CALL(kerna_array_synchronize(use(ARRAY).handle)); break;
    case 3: CALL(synchronize_context(use(CONTEXT))); break;
    default: CALL(kerna_device_trim_memory(tested.device));
  }
}

// So that work which should wait for that stream, and does not, gives a wrong value.
static void delay_a_stream(void) {
  const struct object* stream = pick_live(STREAM);
  if (stream) delay(stream->handle);
}

// ---- Sequences

static const struct {
  void (*act)(void);
  int weight;
} actions[] = {{make_context, 10},     {make_stream, 20},   {make_event, 15},
               {make_module, 1},       {make_function, 15}, {make_array, 40},
               {release_array, 70},    {release_other, 35}, {slice, 50},
               {view_whole, 30},       {copy, 258},         {fill, 70},
               {launch, 120},          {upload, 15},        {download, 80},
               {begin_graph, 12},      {end_graph, 50},     {launch_graph, 70},
               {make_stream_wait, 20}, {wait_on_host, 10},  {delay_a_stream, 9}};

// So that most calls can succeed. Each needs only what comes before it.
static void replenish(void) {
  if (!pick_live(CONTEXT)) return make_context();
  if (!pick_live(STREAM)) return make_stream();
  if (!pick_live(FUNCTION)) return pick_live(MODULE) ? make_function() : make_module();
  if (!pick_live(ARRAY)) return make_array();
  if (!pick_live(EVENT)) make_event();
  if (!pick_live(GRAPH)) random_between(0, 3) == 0 ? begin_graph() : end_graph();
}

static void act_at_random(void) {
  int64_t pick = random_between(0, 999);
  size_t chosen = 0;
  while ((pick -= actions[chosen].weight) >= 0) ++chosen;
  actions[chosen].act();
}

static void check_and_release_all(void) {
  kerna_stream stream = new_stream();
  for (enum kind kind = 0; kind < KINDS; ++kind) {
    int count = 0;
    const struct object* all = objects_of(kind, &count);
    for (int i = 0; i < count; ++i) {
      if (kind == ARRAY && all[i].is_live) read_back(all[i], stream);
      fails_if(!all[i].is_live, KERNA_ERROR_HANDLE);
      CALL(release(kind, all[i].handle));
    }
  }
  forget_objects();
  end_owned();
}

TEST(random_calls_with_good_and_bad_handles_do_what_the_model_says) {
  const uint64_t used_before = memory_now().used_bytes;
  const int64_t wanted = scaled(1000000, 1);
  faults = 0, calls = refusals = reads = 0;
  forget_objects();
  int sequences = 0;
  for (; calls < wanted; ++sequences) {
    note_progress();
    for (int turn = 0; turn < CALLS_IN_SEQUENCE; ++turn) {
      in_case("sequence %d, turn %d", sequences, turn);
      replenish();
      act_at_random();
    }
    check_and_release_all();
    ASSERT(memory_now().used_bytes == used_before, "memory is still in use");
  }
  printf("%ld calls in %d sequences; %ld refused; %ld arrays read back\n", calls, sequences,
         refusals, reads);
}
