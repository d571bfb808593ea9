// Handles, memory and random data that last until the test ends.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct cleanup {
  void (*action)(void*);
  void* argument;
  struct cleanup* earlier;
};

static struct cleanup* last_cleanup;

void at_test_end(void (*action)(void*), void* argument) {
  struct cleanup* cleanup = malloc(sizeof *cleanup);
  ASSERT(cleanup, "out of memory");
  *cleanup = (struct cleanup){action, argument, last_cleanup};
  last_cleanup = cleanup;
}

void end_owned(void) {
  while (last_cleanup) {
    const struct cleanup cleanup = *last_cleanup;
    free(last_cleanup);
    last_cleanup = cleanup.earlier;
    cleanup.action(cleanup.argument);
  }
}

// Releasing a handle again is an error that changes nothing, so the status does not matter.
#define DEFINE_OWN(kind)                                                       \
  static void release_##kind(void* handle) { kerna_##kind##_release(handle); } \
  kerna_##kind own_##kind(kerna_##kind kind) {                                 \
    at_test_end(release_##kind, kind);                                         \
    return kind;                                                               \
  }

DEFINE_OWN(context)
DEFINE_OWN(stream)
DEFINE_OWN(event)
DEFINE_OWN(graph)
DEFINE_OWN(module)
DEFINE_OWN(function)
DEFINE_OWN(array)
DEFINE_OWN(texture)

const char* formatted(const char* format, ...) {
  char* text = NULL;
  va_list arguments;
  va_start(arguments, format);
  const int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  ASSERT(length >= 0, "out of memory");
  at_test_end(free, text);
  return text;
}

static void* owned_memory(size_t bytes) {
  void* memory = malloc(bytes ? bytes : 1);
  ASSERT(memory, "no memory for %zu bytes", bytes);
  at_test_end(free, memory);
  return memory;
}

void* poisoned(size_t bytes) { return memset(owned_memory(bytes), POISON, bytes); }

static uint64_t random_state;

void seed_random(const char* name) {
  for (random_state = 0; *name; ++name) random_state = random_state * 131 + (uint8_t)*name;
}

// SplitMix64.
uint64_t random_bits(void) {
  uint64_t bits = random_state += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

int64_t random_between(int64_t low, int64_t high) {
  return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

void* random_bytes(size_t bytes) {
  uint64_t* words = owned_memory(bytes);
  for (size_t i = 0; i < bytes / 8; ++i) words[i] = random_bits();
  const uint64_t tail = random_bits();
  memcpy(words + bytes / 8, &tail, bytes % 8);
  return words;
}

float* random_floats(size_t count) {
  float* values = owned_memory(count * sizeof(float));
  for (size_t i = 0; i < count; ++i) {
    values[i] = (float)random_between(-(1 << 20), 1 << 20) / (1 << 20);
  }
  return values;
}
