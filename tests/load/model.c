#include "model.h"

#include <string.h>

enum { MAX_OBJECTS = 1024 };

static struct object objects[KINDS][MAX_OBJECTS];
static int counts[KINDS];

void adopt(enum kind kind, void* handle, struct object object) {
  ASSERT(counts[kind] < MAX_OBJECTS, "the model is full");
  object.handle = handle;
  object.is_live = true;
  objects[kind][counts[kind]++] = object;
}

struct object* objects_of(enum kind kind, int* count) {
  *count = counts[kind];
  return objects[kind];
}

void forget_objects(void) { memset(counts, 0, sizeof counts); }

static struct object* pick_among(enum kind kind, bool is_live) {
  struct object* chosen = NULL;
  for (int i = 0, seen = 0; i < counts[kind]; ++i) {
    if (objects[kind][i].is_live == is_live && random_between(0, seen++) == 0)
      chosen = &objects[kind][i];
  }
  return chosen;
}

struct object* pick_live(enum kind kind) {
  return pick_among(kind, true);
}

static void* bad_handle(enum kind kind) {
  const struct object* source = NULL;
  switch (random_between(0, 7)) {
    case 0: return NULL;
    case 1: return (void*)(uintptr_t)random_bits();
    case 2: return objects;
    case 3: return tested.device;
    case 4: source = pick_live((kind + random_between(1, KINDS - 1)) % KINDS); break;
    default: source = pick_among(kind, false);
  }
  return source ? source->handle : NULL;
}

struct object pick(enum kind kind) {
  const struct object* live = random_between(0, 15) == 0 ? NULL : pick_live(kind);
  return live ? *live : (struct object){.handle = bad_handle(kind)};
}

static void* zeroed(size_t bytes) { return memset(poisoned(bytes), 0, bytes); }

struct queue* new_queue(void) {
  return zeroed(sizeof(struct queue));
}

struct view new_view(int64_t rows, int64_t columns) {
  return (struct view){zeroed(sizeof(int32_t) * MAX_ELEMENTS), {rows, columns}, {columns, 1}};
}

struct view slice_of(struct view view, int axis, int64_t start, int64_t count, int64_t step) {
  if (count > 0) view.first += start * view.strides[axis];
  view.shape[axis] = count;
  view.strides[axis] *= step;
  return view;
}

static int32_t* element(struct view view, int64_t index) {
  return view.first + index / view.shape[1] * view.strides[0] +
         index % view.shape[1] * view.strides[1];
}

void gather(struct view view, int32_t* values) {
  for (int64_t i = 0; i < view.shape[0] * view.shape[1]; ++i) values[i] = *element(view, i);
}

void scatter(struct view view, const int32_t* values) {
  for (int64_t i = 0; i < view.shape[0] * view.shape[1]; ++i) *element(view, i) = values[i];
}

static void run(struct step step) {
  int32_t values[MAX_ELEMENTS];
  for (int i = 0; i < MAX_ELEMENTS; ++i) values[i] = step.value + i * step.increment;
  if (step.from.first) gather(step.from, values);
  scatter(step.to, values);
}

void submit(struct queue* queue, struct step step) {
  if (!queue->is_recording) return run(step);
  struct steps* steps = &queue->recorded;
  step.next = NULL;
  struct step* kept = memcpy(poisoned(sizeof step), &step, sizeof step);
  *(steps->last ? &steps->last->next : &steps->first) = kept;
  steps->last = kept;
  ++steps->count;
}
