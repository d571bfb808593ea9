// What the load tests share.
#ifndef KERNA_TESTS_LOAD_H
#define KERNA_TESTS_LOAD_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "raw_driver.h"

// As many percent of a full count as KERNA_TEST_LOAD says, or else `usual_percent`.
static inline int64_t scaled(int64_t full, int64_t usual_percent) {
  const char* percent = getenv("KERNA_TEST_LOAD");
  const int64_t count = full * (percent ? atoll(percent) : usual_percent) / 100;
  ASSERT(count > 0, "KERNA_TEST_LOAD is %s; give a whole percentage, such as 100", percent);
  return count;
}

// A long test has hung only when it stops calling this.
static inline void note_progress(void) { alarm(120); }

#endif
