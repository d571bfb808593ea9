// What Kerna's objects should be, in plain C: all work runs at once, in the order of the calls, and
// nothing is ever freed.
#ifndef KERNA_TESTS_MODEL_H
#define KERNA_TESTS_MODEL_H

#include "load.h"

enum { MAX_SIDE = 8, MAX_ELEMENTS = MAX_SIDE * MAX_SIDE };

// An int32 matrix. Its strides count elements.
struct view {
  int32_t* first;
  int64_t shape[2], strides[2];
  bool is_read_only;
};

// A copy; or with no source, a store of `value`, `value + increment` and so on, row by row.
struct step {
  struct view to, from;
  int32_t value, increment;
  struct step* next;
};

struct steps {
  struct step *first, *last;
  int count;
};

struct queue {
  bool is_recording;
  struct steps recorded;
};

enum kind { CONTEXT, STREAM, EVENT, GRAPH, MODULE, FUNCTION, ARRAY, KINDS };

struct object {
  void* handle;
  bool is_live;
  struct queue* home;   // its context's default stream
  struct queue* queue;  // of a stream
  struct view view;     // of an array
  struct steps steps;   // of a graph
};

// Adds an object to those that pick() draws from.
void adopt(enum kind kind, void* handle, struct object object);
struct object* objects_of(enum kind kind, int* count);
void forget_objects(void);

// A live object, or null.
struct object* pick_live(enum kind kind);
// Usually a live object. Otherwise its handle is released, null, of another kind or made up.
struct object pick(enum kind kind);

struct view new_view(int64_t rows, int64_t columns);
struct view slice_of(struct view view, int axis, int64_t start, int64_t count, int64_t step);
void gather(struct view view, int32_t* values);
void scatter(struct view view, const int32_t* values);

// Runs the step, or keeps it if the queue is recording.
void submit(struct queue* queue, struct step step);
struct queue* new_queue(void);

#endif
