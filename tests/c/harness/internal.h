// What the harness's own files tell each other.
#ifndef KERNA_TESTS_HARNESS_INTERNAL_H
#define KERNA_TESTS_HARNESS_INTERNAL_H

#include "harness.h"

// How many checks have failed since the last call.
int take_failures(void);

void seed_random(const char* name);

// Makes the folder that holds every temporary file, and points KERNA_CACHE_DIR into it.
void make_temp_root(void);
void remove_temp_root(void);

#endif
