// Visits the elements of up to three arrays together. algorithms/kernels.hpp has the same structs.
typedef struct {
  long extent;
  long strides[3];
} Axis;

typedef struct {
  long count;
  long block_count;  // how many elements a block takes
  long rank;
  Axis axes[MAX_AXES];  // the fastest first
} Walk;

typedef struct {
  long a, b, c;
} Offsets;

KERNA_FUNCTION Offsets moved(Offsets at, const Axis* axis, long steps) {
  at.a += steps * axis->strides[0];
  at.b += steps * axis->strides[1];
  at.c += steps * axis->strides[2];
  return at;
}

// Of element `number` within the axes from `first` up to `end`.
KERNA_FUNCTION Offsets offsets_of(const Walk* walk, int first, int end, ulong number) {
  Offsets at = {0, 0, 0};
  KERNA_NO_UNROLL
  for (int axis = first; axis < end - 1; ++axis) {
    const ulong extent = walk->axes[axis].extent, rest = number / extent;
    at = moved(at, &walk->axes[axis], number - rest * extent);
    number = rest;
  }
  return moved(at, &walk->axes[end - 1], number);
}

typedef struct {
  long number;
  long end;
  long row_end;
  Offsets at;
} Step;

KERNA_FUNCTION Step step_at(const Walk* walk, long number, long end) {
  const long row = walk->axes[0].extent;
  const Step step = {number, end, THREADS == 1 ? number - number % row + row : 0,
                     offsets_of(walk, 0, (int)walk->rank, number)};
  return step;
}

KERNA_FUNCTION Step first_step(const Walk* walk) {
  const long start = KERNA_BLOCK * walk->block_count;
  return step_at(walk, start + KERNA_THREAD, min(start + walk->block_count, walk->count));
}

// A block of one thread divides only at the start of a row.
KERNA_FUNCTION Step next_step(const Walk* walk, Step step) {
  step.number += THREADS;
  if (THREADS > 1 || step.number == step.row_end) return step_at(walk, step.number, step.end);
  step.at = moved(step.at, &walk->axes[0], 1);
  return step;
}

#define FOR_EACH(step, walk) \
  for (Step step = first_step(&walk); step.number < step.end; step = next_step(&walk, step))
