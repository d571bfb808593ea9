// Eight threads make calls of every kind on shared objects, which they also keep replacing, so that
// releases race with uses. Each thread knows what its own part of two shared arrays must hold.
#include <pthread.h>

#include "load.h"

enum { THREADS = 8, SLOTS = 4 };
// A row starts where every OpenCL driver allows a sub-buffer to.
enum { LENGTH = 4 * BLOCK };

// Any thread may use what is in a slot, or put in something new and release the old. The atomics
// are relaxed, so that they give ThreadSanitizer no order that Kerna does not.
static struct {
  kerna_context contexts[SLOTS];
  kerna_stream streams[SLOTS];
  kerna_event events[SLOTS];
  kerna_module modules[SLOTS];
  kerna_function functions[SLOTS];
  kerna_array constants[SLOTS];  // full of constant(slot)
  kerna_graph graphs[SLOTS];     // each copies a constant to echoes[slot]
  kerna_texture textures[SLOTS];
} shared;

static kerna_array echoes[SLOTS];
static kerna_array tally;
static int32_t expected_tally;
static int64_t wrappings, deletions;
static const char* module_path;

struct worker {
  unsigned seed;
  int64_t quota, calls, refusals, checks;
  kerna_stream own_stream;
  kerna_array row;     // beside the other threads' rows
  kerna_array column;  // interleaved with their columns
  int32_t in_row, in_column;
};

static __thread struct worker* self;

static int any(int count) { return rand_r(&self->seed) % count; }
static int32_t constant(int slot) { return 1000 + slot; }

#define AT(kind, slot) __atomic_load_n(&shared.kind##s[slot], __ATOMIC_RELAXED)
#define ANY(kind) AT(kind, any(SLOTS))

#define MUST(call) (++self->calls, ASSERT_OK(call))
// True if the call ran, and false if it found that a shared handle had been released.
#define TRY(call) went_through(__LINE__, #call, (call))

static bool went_through(int line, const char* call, kerna_status status) {
  ++self->calls;
  self->refusals += status == KERNA_ERROR_HANDLE;
  if (status != KERNA_ERROR_HANDLE && !harness_status(__FILE__, line, call, status)) harness_stop();
  return status == KERNA_OK;
}

#define REPLACE(kind, slot, handle, release)                                          \
  do {                                                                                \
    void* old = __atomic_exchange_n(&shared.kind##s[slot], handle, __ATOMIC_RELAXED); \
    if (old) MUST(release(old));                                                      \
  } while (0)

static kerna_status add(kerna_array in, kerna_array out, int amount, kerna_stream stream) {
  return kerna_launch(ANY(function),
                      CONFIG(.grid = {LENGTH / BLOCK}, .block = {BLOCK}, .stream = stream),
                      ARGS(kerna_arg_array(in), kerna_arg_array(out), kerna_arg_int(amount),
                           kerna_arg_int(LENGTH)));
}

static kerna_array new_scratch(void) {
  kerna_array array = NULL;
  const kerna_memory memory = any(8) == 0 ? KERNA_MEMORY_PINNED : KERNA_MEMORY_DEVICE;
  while (!TRY(kerna_array_empty(ANY(context), KERNA_INT32, SHAPE(LENGTH),
                                ARRAY_OPTIONS(.memory = memory), &array))) {
  }
  return array;
}

static kerna_array new_constant(int slot) {
  kerna_array array = new_scratch();
  while (!TRY(kerna_array_fill(array, kerna_arg_int(constant(slot)), ANY(stream)))) {
  }
  return array;
}

static void check(kerna_array array, int32_t value) {
  int32_t host[LENGTH] = {~value};
  if (!TRY(kerna_array_read(array, host, NULL, ANY(stream), KERNA_FOREVER))) return;
  for (int i = 0; i < LENGTH; ++i)
    ASSERT(host[i] == value, "element %d is %d, not %d", i, host[i], value);
  ++self->checks;
}

// ---- What changes a thread's own values

static void add_to_row(void) {
  kerna_stream stream = ANY(stream);
  for (int amount = any(4); amount >= 0; --amount) {
    if (TRY(add(self->row, self->row, amount, stream))) self->in_row += amount;
  }
}

static void add_through_a_released_view(void) {
  kerna_array scratch = new_scratch();
  kerna_array reversed = NULL;
  MUST(kerna_array_slice(scratch, 0, LENGTH - 1, LENGTH, -1, &reversed));
  const bool has_sum = TRY(add(self->row, scratch, 7, ANY(stream)));
  MUST(kerna_array_release(scratch));
  if (has_sum && TRY(kerna_array_copy(self->row, reversed, ANY(stream)))) self->in_row += 7;
  MUST(kerna_array_release(reversed));
}

static void save_row_in_column(void) {
  if (TRY(kerna_array_copy(self->column, self->row, ANY(stream)))) self->in_column = self->in_row;
}

static void add_constant_to_column(void) {
  const int slot = any(SLOTS);
  kerna_array scratch = new_scratch();
  if (TRY(add(any(2) ? AT(constant, slot) : echoes[slot], scratch, self->in_column, ANY(stream))) &&
      TRY(kerna_array_copy(self->column, scratch, ANY(stream)))) {
    self->in_column += constant(slot);
  }
  MUST(kerna_array_release(scratch));
}

static void add_by_graph(void) {
  kerna_array scratch = new_scratch();
  kerna_graph graph = NULL;
  MUST(kerna_graph_begin(self->own_stream));
  const bool is_whole = TRY(add(self->row, scratch, 1, self->own_stream)) &&
                        TRY(add(scratch, self->row, 2, self->own_stream));
  MUST(kerna_array_release(scratch));
  MUST(kerna_graph_end(self->own_stream, &graph));
  for (int replay = 0; replay < 2; ++replay) {
    if (TRY(kerna_graph_launch(graph, ANY(stream))) && is_whole) self->in_row += 3;
  }
  MUST(kerna_graph_release(graph));
}

static void upload_row(void) {
  int32_t host[LENGTH];
  const int32_t value = any(1000);
  for (int i = 0; i < LENGTH; ++i) host[i] = value;
  if (TRY(kerna_array_write(self->row, host, NULL, ANY(stream), KERNA_FOREVER)))
    self->in_row = value;
}

static void check_row(void) { check(self->row, self->in_row); }
static void check_column(void) { check(self->column, self->in_column); }

// ---- What uses shared objects alone

// The lock orders only the calls. It is Kerna that must order the kernels.
static void add_to_tally(void) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&turn);
  expected_tally += TRY(add(tally, tally, 1, ANY(stream)));
  pthread_mutex_unlock(&turn);
}

static void check_constant(void) {
  const int slot = any(SLOTS);
  check(AT(constant, slot), constant(slot));
}

static void view_constant(void) {
  kerna_array view = NULL;
  kerna_array_info info = {.struct_size = sizeof info};
  if (!TRY(kerna_array_reshape(ANY(constant), SHAPE(-1, 2), KERNA_ROW_MAJOR, &view))) return;
  MUST(kerna_array_get_info(view, &info));
  ASSERT(info.shape[0] == LENGTH / 2, "the view has %ld rows", info.shape[0]);
  MUST(kerna_array_release(view));
}

static void count_deletion(void* base) {
  EXPECT_OK(kerna_array_release(base));
  __atomic_add_fetch(&deletions, 1, __ATOMIC_RELAXED);
}

static void copy_row_through_wrapped_memory(void) {
  kerna_array base = NULL;
  kerna_array wrapped = NULL;
  kerna_native_memory native = {.struct_size = sizeof native};
  MUST(kerna_array_empty(tested.context, KERNA_INT32, SHAPE(LENGTH), NULL, &base));
  MUST(kerna_array_get_native(base, &native));
  MUST(kerna_array_wrap(tested.context, KERNA_INT32, SHAPE(LENGTH),
                        SIZED(kerna_foreign_memory, .address = native.address,
                              .buffer = native.buffer, .deleter = count_deletion, .owner = base),
                        &wrapped));
  __atomic_add_fetch(&wrappings, 1, __ATOMIC_RELAXED);
  if (TRY(kerna_array_copy(wrapped, self->row, ANY(stream))))
    TRY(kerna_array_copy(self->row, wrapped, ANY(stream)));
  MUST(kerna_array_release(wrapped));
}

static void replay_graph(void) { TRY(kerna_graph_launch(ANY(graph), ANY(stream))); }
static void refill_texture(void) {
  TRY(kerna_texture_copy(ANY(texture), ANY(constant), ANY(stream)));
}

static void make_stream_wait(void) {
  TRY(any(2) ? kerna_stream_wait_event(ANY(stream), ANY(event))
             : kerna_stream_wait_stream(ANY(stream), ANY(stream)));
}

static kerna_status wait_for_something(int64_t timeout) {
  switch (any(4)) {
    case 0: return kerna_stream_synchronize_for(ANY(stream), timeout);
    case 1: return kerna_event_synchronize_for(ANY(event), timeout);
    case 2: return kerna_array_synchronize_for(ANY(constant), timeout);
    default: return kerna_context_synchronize_for(ANY(context), timeout);
  }
}

static void wait_on_host(void) {
  const int64_t timeout = any(2) ? 0 : KERNA_FOREVER;
  const kerna_status status = wait_for_something(timeout);
  TRY(timeout == 0 && status == KERNA_ERROR_TIMEOUT ? KERNA_OK : status);
}

static void trim_memory(void) { MUST(kerna_device_trim_memory(tested.device)); }

// ---- What replaces shared objects

static void replace_context(int slot) {
  kerna_context context = NULL;
  MUST(kerna_context_create(tested.device, &context));
  REPLACE(context, slot, context, kerna_context_release);
}

static void replace_stream(int slot) {
  kerna_stream stream = NULL;
  if (TRY((any(2) ? kerna_stream_create : kerna_context_get_stream)(AT(context, slot), &stream))) {
    REPLACE(stream, slot, stream, kerna_stream_release);
  }
}

static void replace_event(int slot) {
  kerna_event event = NULL;
  if (TRY(kerna_event_record(AT(stream, slot), &event)))
    REPLACE(event, slot, event, kerna_event_release);
}

static void replace_module(int slot) {
  kerna_module module = NULL;
  if (TRY(kerna_module_load(AT(context, slot), module_path, NULL, &module)))
    REPLACE(module, slot, module, kerna_module_release);
}

static void replace_function(int slot) {
  kerna_function function = NULL;
  if (TRY(kerna_module_get_function(AT(module, slot), "offset", &function))) {
    REPLACE(function, slot, function, kerna_function_release);
  }
}

static void replace_constant(int slot) {
  kerna_array array = new_constant(slot);
  REPLACE(constant, slot, array, kerna_array_release);
}

static void replace_graph(int slot) {
  kerna_graph graph = NULL;
  MUST(kerna_graph_begin(self->own_stream));
  TRY(add(AT(constant, slot), echoes[slot], 0, self->own_stream));
  MUST(kerna_graph_end(self->own_stream, &graph));
  REPLACE(graph, slot, graph, kerna_graph_release);
}

static void replace_texture(int slot) {
  kerna_texture texture = NULL;
  if (TRY(kerna_texture_create(AT(constant, slot), NULL, &texture)))
    REPLACE(texture, slot, texture, kerna_texture_release);
}

// ---- The mix

// In the order in which they can first be made.
static const struct {
  void (*replace)(int slot);
  int weight;
} replacements[] = {{replace_context, 50}, {replace_stream, 200},   {replace_event, 200},
                    {replace_module, 1},   {replace_function, 300}, {replace_constant, 500},
                    {replace_graph, 100},  {replace_texture, 20}};

static const struct {
  void (*act)(void);
  int weight;
} actions[] = {{add_to_row, 1500},        {add_through_a_released_view, 800},
               {save_row_in_column, 300}, {add_constant_to_column, 800},
               {add_by_graph, 200},       {upload_row, 20},
               {check_row, 300},          {check_column, 300},
               {add_to_tally, 100},       {check_constant, 100},
               {view_constant, 3000},     {copy_row_through_wrapped_memory, 100},
               {replay_graph, 300},       {refill_texture, 50},
               {make_stream_wait, 300},   {wait_on_host, 200},
               {trim_memory, 5}};

static void take_a_turn(void) {
  int pick = any(10000);
  for (size_t i = 0; i < COUNT(replacements) && pick >= 0; ++i) {
    if ((pick -= replacements[i].weight) < 0) replacements[i].replace(any(SLOTS));
  }
  for (size_t i = 0; i < COUNT(actions) && pick >= 0; ++i) {
    if ((pick -= actions[i].weight) < 0) actions[i].act();
  }
}

static void* work(void* worker) {
  self = worker;
  for (int64_t turn = 0; self->calls < self->quota; ++turn) {
    if (turn % 1000 == 0) note_progress();
    take_a_turn();
  }
  return NULL;
}

static void fill_slots(void) {
  module_path = kernel_path("small");
  for (int slot = 0; slot < SLOTS; ++slot) echoes[slot] = new_ints(LENGTH, constant(slot));
  for (size_t i = 0; i < COUNT(replacements); ++i) {
    for (int slot = 0; slot < SLOTS; ++slot) replacements[i].replace(slot);
  }
}

static void empty_slots(void) {
  for (int slot = 0; slot < SLOTS; ++slot) {
    REPLACE(context, slot, NULL, kerna_context_release);
    REPLACE(stream, slot, NULL, kerna_stream_release);
    REPLACE(event, slot, NULL, kerna_event_release);
    REPLACE(module, slot, NULL, kerna_module_release);
    REPLACE(function, slot, NULL, kerna_function_release);
    REPLACE(constant, slot, NULL, kerna_array_release);
    REPLACE(graph, slot, NULL, kerna_graph_release);
    REPLACE(texture, slot, NULL, kerna_texture_release);
  }
}

TEST(eight_threads_that_share_and_release_everything_get_the_right_results) {
  const uint64_t used_before = memory_now().used_bytes;
  kerna_array rows = reshaped(new_ints(THREADS * LENGTH, 0), SHAPE(THREADS, LENGTH));
  kerna_array columns = reshaped(new_ints(THREADS * LENGTH, 0), SHAPE(LENGTH, THREADS));
  tally = new_ints(LENGTH, expected_tally = 0);
  struct worker workers[THREADS];
  for (int i = 0; i < THREADS; ++i) {
    workers[i] = (struct worker){.seed = (unsigned)random_bits(),
                                 .quota = scaled(1000000, 5) / THREADS,
                                 .own_stream = new_stream(),
                                 .row = selected(rows, 0, i),
                                 .column = selected(columns, 1, i)};
  }
  struct worker total = {.own_stream = new_stream()};
  self = &total;
  fill_slots();

  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; ++i)
    ASSERT_DRIVER(pthread_create(&threads[i], NULL, work, &workers[i]));
  for (int i = 0; i < THREADS; ++i) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; ++i) {
    EXPECT_ALL(workers[i].row, workers[i].in_row);
    EXPECT_ALL(workers[i].column, workers[i].in_column);
    total.calls += workers[i].calls, total.refusals += workers[i].refusals,
        total.checks += workers[i].checks;
  }
  EXPECT_ALL(tally, expected_tally);
  printf("%ld calls; %ld met a released handle; %ld results checked\n", total.calls, total.refusals,
         total.checks);

  empty_slots();
  ASSERT_OK(kerna_array_synchronize(rows));
  end_owned();
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  EXPECT_EQUAL(deletions, wrappings);
  EXPECT_EQUAL(memory_now().used_bytes, used_before);
}
