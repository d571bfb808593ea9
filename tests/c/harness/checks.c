// The checks behind the ASSERT and EXPECT macros.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "internal.h"

static int failures;
static __thread char current_case[256];

int take_failures(void) {
  current_case[0] = '\0';
  return __atomic_exchange_n(&failures, 0, __ATOMIC_SEQ_CST);
}

void in_case(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(current_case, sizeof current_case, format, arguments);
  va_end(arguments);
}

bool harness_report(const char* file, int line, const char* format, ...) {
  enum { most_shown = 25 };  // A broken loop must not flood the log.
  if (__atomic_add_fetch(&failures, 1, __ATOMIC_SEQ_CST) > most_shown) return false;
  flockfile(stderr);
  fprintf(stderr, "%s:%d: ", file, line);
  if (current_case[0]) fprintf(stderr, "[%s] ", current_case);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  funlockfile(stderr);
  return false;
}

bool harness_status(const char* file, int line, const char* call, kerna_status status) {
  return status == KERNA_OK || harness_report(file, line, "%.100s\n  gave %s: %s", call,
                                              kerna_status_name(status), kerna_last_error());
}

static bool has_one_of(const char* text, const char* choices) {
  char copy[512];
  snprintf(copy, sizeof copy, "%s", choices);
  for (char* rest = copy; rest;) {
    if (strcasestr(text, strsep(&rest, "|"))) return true;
  }
  return false;
}

static bool has_words(const char* file, int line, const char* text, va_list words) {
  for (const char* word; (word = va_arg(words, const char*));) {
    if (!has_one_of(text, word)) return harness_report(file, line, "no \"%s\" in: %s", word, text);
  }
  return true;
}

bool harness_words(const char* file, int line, const char* text, ...) {
  va_list words;
  va_start(words, text);
  const bool found = has_words(file, line, text, words);
  va_end(words);
  return found;
}

bool harness_failure(const char* file, int line, const char* call, kerna_status status,
                     kerna_status expected, ...) {
  if (status != expected) {
    return harness_report(file, line, "%.100s\n  should give %s, but gave %s: %s", call,
                          kerna_status_name(expected), kerna_status_name(status),
                          status == KERNA_OK ? "" : kerna_last_error());
  }
  if (!*kerna_last_error()) return harness_report(file, line, "%s left no message", call);
  va_list words;
  va_start(words, expected);
  const bool found = has_words(file, line, kerna_last_error(), words);
  va_end(words);
  return found;
}

bool harness_equal(const char* file, int line, const char* what, int64_t actual, int64_t expected) {
  return actual == expected ||
         harness_report(file, line, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
}

bool harness_bytes(const char* file, int line, const char* what, const void* actual,
                   const void* expected, size_t bytes) {
  if (bytes == 0 || memcmp(actual, expected, bytes) == 0) return true;
  const uint8_t* got = actual;
  const uint8_t* wanted = expected;
  size_t first = 0;
  while (got[first] == wanted[first]) ++first;
  size_t wrong = 0;
  for (size_t i = first; i < bytes; ++i) wrong += got[i] != wanted[i];
  return harness_report(file, line, "%s: %zu of %zu bytes differ; byte %zu is 0x%02X, not 0x%02X",
                        what, wrong, bytes, first, got[first], wanted[first]);
}

bool harness_clean(const char* file, int line, struct outcome outcome) {
  return (outcome.exit_code == 0 && !*outcome.err) ||
         harness_report(file, line, "the process ended with %d, and wrote:\n%s%s",
                        outcome.exit_code, outcome.out, outcome.err);
}
