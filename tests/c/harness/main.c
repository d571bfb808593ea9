// Runs the registered tests on each device. They run in a worker process, and a new worker takes
// up after one that dies.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "internal.h"

enum { max_tests = 1024 };
// After this long, a test has hung. A CPU's driver may compile for minutes on a busy machine.
enum { seconds_on_a_gpu = 60, seconds_on_a_cpu = 400, seconds_for_a_child = 120 };

struct test {
  char group[32];
  const char* name;
  void (*body)(void);
  enum harness_kind kind;
};

// Shared between the workers and the process that starts them.
struct progress {
  size_t next;  // device number * max_tests + test number
  char running[256];
  int passed, skipped, failed;
  char failed_names[8192];
};

struct tested_device tested;

static struct test tests[max_tests];
static size_t test_count;
static struct progress* progress;
static uint32_t device_number;
static enum { STOPPED, RETURNED, SKIPPED } ending;
static bool is_child;
static char** words;
static const char* only_device;

// cmocka would catch these and go on, in a process whose locks may be held.
static const int crashes[] = {SIGSEGV, SIGBUS, SIGILL};
static struct sigaction crash_handlers[COUNT(crashes)];

void harness_register(const char* file, const char* name, void (*body)(void),
                      enum harness_kind kind) {
  ASSERT(test_count < max_tests, "more than %d tests", max_tests);
  struct test* test = &tests[test_count++];
  *test = (struct test){.name = name, .body = body, .kind = kind};
  const char* base = basename(file);
  snprintf(test->group, sizeof test->group, "%.*s", (int)strcspn(base, "."), base);
}

void harness_stop(void) {
  // cmocka can leave only the thread that runs the test.
  if (is_child || !progress || !progress->running[0] || gettid() != getpid()) _exit(1);
  fail();
  abort();
}

void skip_because(const char* reason) {
  printf("skipped: %s\n", reason);
  ending = SKIPPED;
  skip();
  abort();
}

void open_device(kerna_device device) {
  tested = (struct tested_device){.device = device, .info.struct_size = sizeof tested.info};
  ASSERT_OK(kerna_device_get_info(device, &tested.info));
  ASSERT_OK(kerna_context_create(device, &tested.context));
  tested.is_cuda = tested.info.backend == KERNA_BACKEND_CUDA;
}

void open_tested_device(void) {
  kerna_device device = NULL;
  ASSERT_OK(kerna_device_find(NULL, &device));
  open_device(device);
}

static void note_failure(const char* what, const char* how) {
  ++progress->failed;
  const size_t used = strlen(progress->failed_names);
  snprintf(progress->failed_names + used, sizeof progress->failed_names - used, "FAILED %s%s\n",
           what, how);
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void run_body(void** state) {
  const struct test* test = *state;
  progress->next = (size_t)device_number * max_tests + (size_t)(test - tests) + 1;
  snprintf(progress->running, sizeof progress->running, "%s/%s on %s", test->group, test->name,
           tested.info.id);
  for (size_t i = 0; i < COUNT(crashes); ++i) sigaction(crashes[i], &crash_handlers[i], NULL);
  seed_random(test->name);
  ending = STOPPED;
  alarm(tested.info.is_cpu ? seconds_on_a_cpu : seconds_on_a_gpu);
  const double start = seconds_now();
  test->body();
  end_owned();
  ASSERT_OK(kerna_context_synchronize(tested.context));
  if (seconds_now() - start > 2) printf("took %.1f s\n", seconds_now() - start);
  if (take_failures() > 0) fail();
  ending = RETURNED;
}

static int finish_test(void** state) {
  (void)state;
  end_owned();
  const bool failed = take_failures() > 0 || ending == STOPPED;
  if (failed && !EXPECT_OK(kerna_context_synchronize(tested.context))) _exit(1);
  if (failed) {
    note_failure(progress->running, "");
  } else {
    ++*(ending == SKIPPED ? &progress->skipped : &progress->passed);
  }
  progress->running[0] = '\0';
  return 0;
}

static bool is_selected(const struct test* test, bool is_first_device) {
  if (test->kind == HARNESS_CHILD || (test->kind == HARNESS_ONCE && !is_first_device)) return false;
  char path[256];
  snprintf(path, sizeof path, "%.32s/%s", test->group, test->name);
  bool is_limited = false;
  bool is_named = false;
  for (char** word = words; *word; ++word) {
    if (**word == '-') {
      if (strstr(path, *word + 1)) return false;
    } else {
      is_limited = true;
      is_named |= strstr(path, *word) != NULL;
    }
  }
  return is_named || !is_limited;
}

static void run_on_device(void) {
  static struct CMUnitTest selected[max_tests];
  size_t count = 0;
  for (size_t i = 0; i < test_count; ++i) {
    if ((size_t)device_number * max_tests + i < progress->next) continue;
    if (!is_selected(&tests[i], only_device || device_number == 0)) continue;
    selected[count++] = (struct CMUnitTest){tests[i].name, run_body, NULL, finish_test, &tests[i]};
  }
  if (count == 0) return;
  printf("\n%s: %s, %s%s\n", tested.info.id, tested.info.name, tested.info.driver,
         tested.info.shares_host_memory ? ", in host memory" : "");
  _cmocka_run_group_tests(tested.info.id, selected, count, NULL, NULL);
}

static void work(void) {
  alarm(seconds_on_a_cpu);
  for (size_t i = 0; i < COUNT(crashes); ++i) sigaction(crashes[i], NULL, &crash_handlers[i]);
  ASSERT_OK(kerna_backend_check(KERNA_BACKEND_OPENCL));
  kerna_device wanted = NULL;
  if (only_device) ASSERT_OK(kerna_device_find(only_device, &wanted));
  uint32_t count = 0;
  ASSERT_OK(kerna_device_count(&count));
  for (device_number = progress->next / max_tests; device_number < count; ++device_number) {
    kerna_device device = NULL;
    ASSERT_OK(kerna_device_get(device_number, &device));
    if (wanted && device != wanted) continue;
    open_device(device);
    run_on_device();
    ASSERT_OK(kerna_context_release(tested.context));
    ASSERT_OK(kerna_device_trim_memory(device));  // A leak checker cannot tell a pool from a leak.
  }
}

// Returns whether a test ended the worker early.
static bool run_worker(void) {
  const pid_t worker = fork();
  if (worker == 0) {
    work();
    exit(0);
  }
  int status = 0;
  ASSERT(worker > 0 && waitpid(worker, &status, 0) == worker, "cannot run a worker process");
  const bool was_in_test = progress->running[0] != '\0';
  if (status == 0 && !was_in_test) return false;
  const char* how = WIFEXITED(status)               ? formatted("exit %d", WEXITSTATUS(status))
                    : (WTERMSIG(status) == SIGALRM) ? "it hung"
                                                    : strsignal(WTERMSIG(status));
  note_failure(was_in_test ? progress->running : "outside any test", formatted(" (%s)", how));
  printf("[  FAILED  ] the process ended: %s\n", how);
  end_owned();
  progress->running[0] = '\0';
  return was_in_test;
}

// What a child owns stays alive as it exits.
static int run_as_child(const char* name) {
  is_child = true;
  setenv("CMOCKA_TEST_ABORT", "1", 1);  // Outside a test, cmocka's assertions are silent otherwise.
  alarm(seconds_for_a_child);
  for (size_t i = 0; i < test_count; ++i) {
    if (tests[i].kind != HARNESS_CHILD || strcmp(tests[i].name, name) != 0) continue;
    seed_random(name);
    tests[i].body();
    return take_failures() > 0;
  }
  fprintf(stderr, "no CHILD is named %s\n", name);
  return 1;
}

static const char* option(const char* argument, const char* prefix) {
  return argument && strncmp(argument, prefix, strlen(prefix)) == 0 ? argument + strlen(prefix)
                                                                    : NULL;
}

int main(int argc, char** argv) {
  (void)argc;
  setvbuf(stdout, NULL, _IOLBF, 0);
  const char* child = option(argv[1], "--child=");
  if (child) return run_as_child(child);
  only_device = option(argv[1], "--device=");
  words = argv + (only_device ? 2 : 1);

  progress =
      mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  make_temp_root();
  while (run_worker()) {
  }
  remove_temp_root();
  printf("\n%s%d passed, %d skipped, %d failed\n", progress->failed_names, progress->passed,
         progress->skipped, progress->failed);
  return progress->failed > 0 || progress->passed + progress->skipped == 0;
}
