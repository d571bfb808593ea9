// What Kerna does to the process around it, and what the process does to Kerna.
#include <glob.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "raw_driver.h"

// A leak check at exit would stop threads that a forked child does not have.
#define FORKING LIST("ASAN_OPTIONS=detect_leaks=0")

#ifdef __SANITIZE_ADDRESS__
static size_t threads_awake(void) {
  glob_t files;
  ASSERT(glob("/proc/self/task/*/stat", 0, NULL, &files) == 0, "cannot list the threads");
  size_t count = 0;
  for (size_t i = 0; i < files.gl_pathc; ++i) {
    FILE* file = fopen(files.gl_pathv[i], "r");
    char state = 'S';
    if (file && fscanf(file, "%*[^)]) %c", &state) == 1) count += state != 'S';
    if (file) fclose(file);
  }
  globfree(&files);
  return count;
}
#endif

static void in_forked_child(bool (*action)(void)) {
#ifdef __SANITIZE_ADDRESS__
  // Unlike glibc's, the allocator of GCC 12's sanitizer does not prepare for a fork. If a driver's
  // thread holds its lock just then, the child hangs in malloc.
  while (threads_awake() > 1) usleep(1000);
#endif
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    exit(action() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT(status == 0, "the forked child ended with wait status %#x", status);
}

static kerna_array inherited_array;
static kerna_stream inherited_stream;
static kerna_function inherited_function;

static bool just_exit(void) { return true; }

static bool use_what_was_inherited(void) {
  kerna_array array = inherited_array;
  bool ok = true;
#define EXPECT_FORKED(call) (ok &= EXPECT_FAILS(call, KERNA_ERROR_FORKED, "fork", "spawn"))
  EXPECT_FORKED(kerna_array_empty(tested.context, KERNA_INT32, SHAPE(4), NULL, &array));
  EXPECT_FORKED(kerna_array_to_host(array, poisoned(4 * BLOCK), 4 * BLOCK));
  EXPECT_FORKED(kerna_array_fill(array, kerna_arg_int(0), NULL));
  EXPECT_FORKED(kerna_stream_synchronize(inherited_stream));
  EXPECT_FORKED(kerna_context_create(tested.device, &(kerna_context){NULL}));
  EXPECT_FORKED(kerna_device_count(&(uint32_t){0}));
  EXPECT_FORKED(kerna_launch(
      inherited_function, ONE_THREAD,
      ARGS(kerna_arg_array(array), kerna_arg_array(array), kerna_arg_int(1), kerna_arg_int(1))));
  ok &= EXPECT_OK(kerna_array_release(array));
  ok &= EXPECT_OK(kerna_stream_release(inherited_stream));
  ok &= EXPECT_OK(kerna_function_release(inherited_function));
  ok &= EXPECT_OK(kerna_context_release(tested.context));
  return ok;
}

CHILD(fork_with_work_pending) {
  open_tested_device();
  inherited_array = new_ints(BLOCK, 0);
  inherited_stream = new_stream();
  inherited_function = kernel("basic", "offset");
  slow_store(inherited_array, 6, inherited_stream);
  EXPECT_ALL(inherited_array, 6);
  slow_store(inherited_array, 7, inherited_stream);
  in_forked_child(use_what_was_inherited);
  in_forked_child(just_exit);
  offset(inherited_array, inherited_array, 1, NULL);
  EXPECT_ALL(inherited_array, 8);
}

TEST(a_forked_child_is_told_to_spawn_and_the_parent_is_unharmed) {
  EXPECT_CLEAN(run_child("fork_with_work_pending", FORKING));
}

static bool use_the_device(void) {
  open_tested_device();
  return EXPECT_ALL(new_ints(BLOCK, 3), 3);
}

CHILD(fork_before_any_driver) {
  EXPECT_FAILS(kerna_array_release(NULL), KERNA_ERROR_HANDLE);
  ASSERT_OK(kerna_add_cuda_root(temp_folder()));
  in_forked_child(use_the_device);
}

TEST_ONCE(a_child_forked_before_any_driver_started_can_use_one) {
  EXPECT_CLEAN(run_child("fork_before_any_driver", FORKING));
}

static void on_signal(int number) { (void)number; }

static void expect_own_handlers(const char* moment, bool may_lose_sigfpe) {
  for (int number = 1; number < 32; ++number) {
    if (number == SIGKILL || number == SIGSTOP || (number == SIGFPE && may_lose_sigfpe)) continue;
    struct sigaction now;
    sigaction(number, NULL, &now);
    EXPECT(now.sa_handler == (number == SIGALRM ? SIG_DFL : on_signal),
           "after %s, the handler for \"%s\" is another", moment, strsignal(number));
  }
  EXPECT(strcmp(setlocale(LC_ALL, NULL), "C") == 0, "after %s, the locale is %s", moment,
         setlocale(LC_ALL, NULL));
}

CHILD(watch_signal_handlers_and_locale) {
  for (int number = 1; number < 32; ++number) {
    if (number != SIGALRM) signal(number, on_signal);
  }
  ASSERT_OK(kerna_device_count(&(uint32_t){0}));
  expect_own_handlers("listing devices", false);
  open_tested_device();
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_load(tested.context, tested.is_cuda ? "ptx/vadd.cu" : "ptx/vadd.cl",
                              SIZED(kerna_module_options, .skip_cache = 1), &module));
  expect_own_handlers("compiling", tested.info.is_cpu);
  const kerna_arg array = kerna_arg_array(new_array(KERNA_FLOAT32, SHAPE(BLOCK)));
  ASSERT_OK(kerna_launch(function_in(module, "vadd"), CONFIG(.grid = {1}, .block = {BLOCK}),
                         ARGS(array, array, array)));
  ASSERT_OK(kerna_context_synchronize(tested.context));
  expect_own_handlers("a first launch", tested.info.is_cpu);
}

TEST(signal_handlers_and_the_locale_are_left_as_found) {
  EXPECT_CLEAN(run_child("watch_signal_handlers_and_locale",
                         LIST("LC_ALL=C.UTF-8", formatted("POCL_CACHE_DIR=%s", temp_folder()))));
}

static void* current_cuda_context(void) {
  void* context = &context;
  ASSERT_DRIVER(CU(cuCtxGetCurrent)(&context));
  return context;
}

static void use_a_little_of_everything(void* expected) {
#define THEN_UNCHANGED(step) \
  ((void)(step), (void)EXPECT(current_cuda_context() == expected, "%s changed the context", #step))
  const char too_new[] = ".version 99.9\n.target sm_75\n.address_size 64\n.entry f() { ret; }\n";
  kerna_array array = NULL;
  kerna_stream stream = NULL;
  THEN_UNCHANGED(new_context());
  THEN_UNCHANGED(stream = new_stream());
  THEN_UNCHANGED(array = new_ints(4 * MIB, 1));
  THEN_UNCHANGED(function_in(new_module(vadd_path()), "vadd"));
  THEN_UNCHANGED(offset(array, array, 1, stream));
  THEN_UNCHANGED(EXPECT_OK(kerna_event_synchronize(recorded_event(stream))));
  THEN_UNCHANGED(EXPECT_OK(kerna_graph_begin(stream)));
  THEN_UNCHANGED(offset(array, array, 1, stream));
  THEN_UNCHANGED(EXPECT_OK(kerna_graph_launch(ended_graph(stream), NULL)));
  THEN_UNCHANGED(new_texture(sliced(array, 0, 0, 8, 2), NULL));
  THEN_UNCHANGED(EXPECT_ALL(array, 3));
  THEN_UNCHANGED(EXPECT_FAILS(
      kerna_module_compile(tested.context, too_new, strlen(too_new), NULL, &(kerna_module){NULL}),
      KERNA_ERROR_COMPILE));
  THEN_UNCHANGED(end_owned());
  THEN_UNCHANGED(EXPECT_OK(kerna_device_trim_memory(tested.device)));
}

TEST(the_threads_cuda_context_is_left_as_found) {
  need_cuda();
  in_case("with none");
  assert_null(current_cuda_context());
  use_a_little_of_everything(NULL);

  in_case("with one of the caller's own");
  void* own = NULL;
  ASSERT_DRIVER(CU(cuCtxCreate_v2)(&own, 0, (int)(intptr_t)tested.info.native));
  use_a_little_of_everything(own);
  ASSERT_DRIVER(CU(cuCtxDestroy_v2)(own));
  assert_null(current_cuda_context());
}

TEST(the_native_cuda_context_is_the_primary_one) {
  need_cuda();
  const int device = (int)(intptr_t)tested.info.native;
  void* primary = NULL;
  ASSERT_DRIVER(CU(cuDevicePrimaryCtxRetain)(&primary, device));
  kerna_array array = new_ints(8, 5);
  ASSERT_DRIVER(CU(cuDevicePrimaryCtxRelease_v2)(device));
  assert_ptr_equal(native_context(), primary);
  EXPECT_ALL(array, 5);
}

CHILD(write_out_of_bounds) {
  open_tested_device();
  kerna_array array = new_array(KERNA_UINT8, SHAPE(4));
  ASSERT_OK(kerna_launch(kernel("basic", "store_byte"), ONE_THREAD,
                         ARGS(kerna_arg_null(), kerna_arg_int(0), kerna_arg_int(1))));
  EXPECT_FAILS(kerna_context_synchronize(tested.context), KERNA_ERROR_FAULT, "ILLEGAL_ADDRESS",
               "restart");
  EXPECT_EQUAL(kerna_last_driver_code(), 700);
  EXPECT_FAILS(kerna_array_to_host(array, poisoned(4), 4), KERNA_ERROR_FAULT, "restart");
  EXPECT_OK(kerna_array_release(array));
  end_owned();
  EXPECT_OK(kerna_context_release(tested.context));
}

TEST(a_kernel_fault_is_reported_with_what_to_do_next) {
  if (!tested.is_cuda) skip_because("OpenCL does not say what a bad access does");
  EXPECT_CLEAN(run_child("write_out_of_bounds", NULL));
}

CHILD(fork_after_finding_no_gpu) {
  EXPECT_FAILS(kerna_backend_check(KERNA_BACKEND_CUDA), KERNA_ERROR_UNAVAILABLE);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    open_tested_device();
    exit(EXPECT_ALL(new_ints(BLOCK, 3), 3) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT(status == 0, "the forked child ended with wait status %#x", status);
}

TEST_ONCE(a_child_forked_after_finding_no_gpu_can_use_the_cpu) {
  EXPECT_CLEAN(
      run_child("fork_after_finding_no_gpu",
                LIST("KERNA_DEVICE=cpu", "CUDA_VISIBLE_DEVICES=", "ASAN_OPTIONS=detect_leaks=0")));
}
