// What the cmocka suites share. Link test_harness, which has main(), and write:
//
//   TEST(the_promise_that_it_checks) { ASSERT_OK(kerna_context_synchronize(tested.context)); }
//
// The tests of one file are a group. A suite runs from the project's root, as
//
//   test_x [--device=ID] [WORD...] [-WORD...]
//
// where a WORD selects, and a -WORD leaves out, the tests whose "group/name" contains it. A test
// that crashes, hangs or faults the GPU fails alone: the rest run in a new process.
#ifndef KERNA_TESTS_HARNESS_H
#define KERNA_TESTS_HARNESS_H

#include <kerna/kerna.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// ---- Defining tests

// Runs on each device present, which `tested` describes.
#define TEST(name) HARNESS_DEFINE(name, HARNESS_EACH_DEVICE)
// Runs once, with `tested` set to the first device.
#define TEST_ONCE(name) HARNESS_DEFINE(name, HARNESS_ONCE)
// The main function of a new process; see run_child(). No driver has started in it.
#define CHILD(name) HARNESS_DEFINE(name, HARNESS_CHILD)

struct tested_device {
  kerna_device device;
  kerna_device_info info;
  kerna_context context;  // the harness's own, kept from one test to the next
  bool is_cuda;
};

extern struct tested_device tested;

// Sets `tested` in a CHILD, to the device that its parent was testing.
void open_tested_device(void);
// The same for any device.
void open_device(kerna_device device);

// ---- Checking. ASSERT ends the test; EXPECT fails it but goes on, and works on any thread.

#define ASSERT_OK(call) \
  (harness_status(__FILE__, __LINE__, #call, (call)) ? (void)0 : harness_stop())
#define EXPECT_OK(call) harness_status(__FILE__, __LINE__, #call, (call))

// The call fails with this status, and its message has each of the words, in any case.
// "a|b" is either word.
#define EXPECT_FAILS(call, ...) \
  harness_failure(__FILE__, __LINE__, #call, (call), __VA_ARGS__, (const char*)NULL)

// The text has each of the words, likewise.
#define EXPECT_WORDS(...) harness_words(__FILE__, __LINE__, __VA_ARGS__, (const char*)NULL)

// After the condition comes what to print if it is false, as for printf.
#define EXPECT(condition, ...) \
  ((condition) ? true : harness_report(__FILE__, __LINE__, __VA_ARGS__))
#define ASSERT(condition, ...) \
  ((condition) ? (void)0 : (harness_report(__FILE__, __LINE__, __VA_ARGS__), harness_stop()))

#define EXPECT_EQUAL(actual, expected) \
  harness_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected))
#define EXPECT_BYTES(actual, expected, bytes) \
  harness_bytes(__FILE__, __LINE__, #actual, actual, expected, bytes)

// Names the row of a table, as for printf, in this thread's failures from now on.
void in_case(const char* format, ...) __attribute__((format(printf, 1, 2)));

void skip_because(const char* reason) __attribute__((noreturn));

// ---- What lasts until the test ends. Only for the test's own thread.

void at_test_end(void (*action)(void*), void* argument);

// Each returns its handle, and releases it at the end unless the test has.
kerna_context own_context(kerna_context context);
kerna_stream own_stream(kerna_stream stream);
kerna_event own_event(kerna_event event);
kerna_graph own_graph(kerna_graph graph);
kerna_module own_module(kerna_module module);
kerna_function own_function(kerna_function function);
kerna_array own_array(kerna_array array);
kerna_texture own_texture(kerna_texture texture);

// Runs those actions now, last first, for a long loop.
void end_owned(void);

const char* formatted(const char* format, ...) __attribute__((format(printf, 1, 2)));

enum { POISON = 0xCD };
void* poisoned(size_t bytes);

// Random data is seeded by the test's name, so a failure repeats.
uint64_t random_bits(void);
int64_t random_between(int64_t low, int64_t high);  // both included
void* random_bytes(size_t bytes);
float* random_floats(size_t count);  // from -1 to 1

// ---- Files and processes. KERNA_CACHE_DIR is a temporary folder in every suite.

const char* temp_folder(void);  // new and empty
// Makes the folders above it too, and returns the path.
const char* write_file(const char* path, const void* data, size_t bytes);
// With a NUL after the last byte. `bytes` may be null.
char* read_file(const char* path, size_t* bytes);
// A path relative to the build folder that holds this program, such as "lib/libkerna.so".
const char* built_file(const char* path);

struct process {
  int id;
  const char* folder;
};

struct outcome {
  int exit_code;  // 128 + the signal, if one ended it
  const char* out;
  const char* err;
};

// A list of strings that ends in a null pointer. In C only.
#define LIST(...) ((const char* const[]){__VA_ARGS__, NULL})

// `environment` is null, or lists changes: "NAME=value" sets and "NAME" unsets.
struct process start_program(const char* const* arguments, const char* const* environment);
struct process start_child(const char* name, const char* const* environment);
struct outcome finish_process(struct process process);
struct outcome run_child(const char* name, const char* const* environment);

// The process exited with 0 and wrote nothing to standard error.
#define EXPECT_CLEAN(outcome) harness_clean(__FILE__, __LINE__, outcome)

// ---- Behind the macros

enum harness_kind { HARNESS_EACH_DEVICE, HARNESS_ONCE, HARNESS_CHILD };

#define HARNESS_DEFINE(name, kind)                                 \
  static void name(void);                                          \
  __attribute__((constructor)) static void register_##name(void) { \
    harness_register(__FILE__, #name, name, kind);                 \
  }                                                                \
  static void name(void)

void harness_register(const char* file, const char* name, void (*body)(void),
                      enum harness_kind kind);
void harness_stop(void) __attribute__((noreturn));
bool harness_report(const char* file, int line, const char* format, ...)
    __attribute__((format(printf, 3, 4)));
bool harness_status(const char* file, int line, const char* call, kerna_status status);
bool harness_failure(const char* file, int line, const char* call, kerna_status status,
                     kerna_status expected, ...);
bool harness_words(const char* file, int line, const char* text, ...);
bool harness_equal(const char* file, int line, const char* what, int64_t actual, int64_t expected);
bool harness_bytes(const char* file, int line, const char* what, const void* actual,
                   const void* expected, size_t bytes);
bool harness_clean(const char* file, int line, struct outcome outcome);

#ifdef __cplusplus
}
#endif

#endif
