// The host program's signal handlers and arithmetic stay its own, and do not reach its kernels.
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "fixtures.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static const char opencl_kernels[] =
    "__kernel void quotient(__global int* out, int a, int b) { *out = a / b; }\n"
    "__kernel void quotients(__global long* out, __global const long* wide,\n"
    "                        __global const uint* narrow, int k) {\n"
    "  out[0] = out[0] / wide[0] + out[1] % wide[k] + out[2] / wide[k + 1000];\n"
    "  out[1] = (uint)out[0] / narrow[3] + (uchar)out[1] / (uchar)narrow[k];\n"
    "  out[2] = 42;\n"
    "}\n"
    "__kernel void products(__global float* out, __global const float* in, float given) {\n"
    "  for (int i = 0; i < 5; ++i) out[i] = in[2 * i] * in[2 * i + 1];\n"
    "  out[5] = given;\n"
    "}\n";

static const char cuda_kernels[] =
    "__global__ void quotient(int* out, int a, int b) { *out = a / b; }\n"
    "__global__ void products(float* out, const float* in, float given) {\n"
    "  for (int i = 0; i < 5; ++i) out[i] = in[2 * i] * in[2 * i + 1];\n"
    "  out[5] = given;\n"
    "}\n";

static kerna_function compiled(const char* source, const char* name) {
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_compile(tested.context, source, strlen(source),
                                 SIZED(kerna_module_options, .skip_cache = 1), &module));
  return function_in(own_module(module), name);
}

static kerna_function own_kernel(const char* name) {
  return compiled(tested.is_cuda ? cuda_kernels : opencl_kernels, name);
}

// PoCL's basic device runs kernels on the caller's thread.
static void on_any_thread(const char* child, int exit_code, const char* out) {
  const char* const settings[] = {NULL, "POCL_DEVICES=basic"};
  for (size_t i = 0; i < (tested.info.is_cpu ? COUNT(settings) : 1); ++i) {
    in_case("%s, %s", child, settings[i] ? settings[i] : "by default");
    const struct outcome outcome = run_child(child, LIST(settings[i]));
    EXPECT(outcome.exit_code == exit_code && strcmp(outcome.out, out) == 0 && !outcome.err[0],
           "exit code %d, after \"%s\" %s", outcome.exit_code, outcome.out, outcome.err);
  }
}

// ---- Integer division

static void say(const char* word) { (void)!write(STDOUT_FILENO, word, strlen(word)); }

static void divide_by_zero_in(kerna_function quotient) {
  const kerna_array out = new_ints(1, 0);
  const int operands[][2] = {{7, 0}, {INT32_MIN, -1}, {42, 6}};
  for (size_t i = 0; i < COUNT(operands); ++i) {
    ASSERT_OK(kerna_launch(
        quotient, ONE_THREAD,
        ARGS(kerna_arg_array(out), kerna_arg_int(operands[i][0]), kerna_arg_int(operands[i][1]))));
  }
  if (EXPECT_ALL(out, 7)) say("kernel;");
}

__attribute__((no_sanitize("undefined"))) static void divide_by_zero_here(void) {
  volatile int seven = 7, zero = 0;
  say(seven / zero != 0 ? "no trap;" : "no trap, and zero;");
}

static void expect_to_die(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(SIGFPE, SIG_DFL);  // A sanitizer has a handler.
}

static void need_trapping_division(void) {
#ifndef __x86_64__
  skip_because("this processor's division does not trap");
#endif
}

CHILD(divide_with_no_handler) {
  expect_to_die();
  open_tested_device();
  divide_by_zero_in(own_kernel("quotient"));
  divide_by_zero_here();
}

CHILD(raise_with_no_handler) {
  expect_to_die();
  open_tested_device();
  raise(SIGFPE);
}

TEST(the_hosts_own_division_by_zero_still_ends_it) {
  need_trapping_division();
  on_any_thread("divide_with_no_handler", 128 + SIGFPE, "kernel;");
  EXPECT_EQUAL(run_child("raise_with_no_handler", NULL).exit_code, 128 + SIGFPE);
}

static sigjmp_buf recovery;
static struct sigaction replaced;

static void recover(int number, siginfo_t* info, void* context) {
  (void)number, (void)context;
  say(info->si_code == FPE_INTDIV ? "first;" : "first, misinformed;");
  siglongjmp(recovery, 1);
}

static void pass_on(int number, siginfo_t* info, void* context) {
  say("second;");
  replaced.sa_sigaction(number, info, context);
}

static void divide_there_and_here(kerna_function quotient) {
  divide_by_zero_in(quotient);
  if (!sigsetjmp(recovery, 1)) divide_by_zero_here();
}

CHILD(divide_as_handlers_come_and_go) {
  sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, NULL);
  open_tested_device();
  const kerna_function quotient = own_kernel("quotient");
  divide_there_and_here(quotient);
  sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO},
            &replaced);
  divide_there_and_here(quotient);
  sigaction(SIGFPE, &replaced, NULL);
  divide_there_and_here(quotient);
}

TEST(the_hosts_handlers_get_its_faults_and_none_of_a_kernels) {
  need_trapping_division();
  on_any_thread("divide_as_handlers_come_and_go", 0,
                "kernel;first;kernel;second;first;kernel;first;");
}

CHILD(divide_by_zeros_in_memory) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGFPE);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  open_tested_device();
  pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
  const kerna_array out = uploaded((int64_t[]){INT64_MAX, 9, INT64_MIN}, KERNA_INT64, SHAPE(3));
  const kerna_array zeros = new_ints(4096, 0);
  ASSERT_OK(
      kerna_launch(own_kernel("quotients"), ONE_THREAD,
                   ARGS(kerna_arg_array(out), kerna_arg_array(reinterpreted(zeros, KERNA_INT64)),
                        kerna_arg_array(reinterpreted(zeros, KERNA_UINT32)), kerna_arg_int(5))));
  EXPECT_EQUAL(((int64_t*)downloaded(out))[2], 42);
}

TEST(any_division_is_survived_though_the_driver_started_with_the_signal_blocked) {
  need_opencl();
  EXPECT_CLEAN(run_child("divide_by_zeros_in_memory", NULL));
}

// ---- Floating point

static void multiply_in(void (*change_environment)(void)) {
  // Overflow, an invalid product, a subnormal result, a subnormal operand, and rounding.
  const float factors[] = {FLT_MAX, 2,         INFINITY, 0,    FLT_MIN,
                           0x1p-3f, 0x1p-130f, 0x1p30f,  1.1f, 1.3f};
  const float expected[] = {INFINITY, NAN, 0x1p-129f, 0x1p-100f, 1.1f * 1.3f, 0.7f};
  change_environment();
  feclearexcept(FE_ALL_EXCEPT);
  const int traps = fegetexcept(), rounding = fegetround();

  open_tested_device();
  const kerna_array in = uploaded(factors, KERNA_FLOAT32, SHAPE(COUNT(factors)));
  const kerna_array out = new_array(KERNA_FLOAT32, SHAPE(COUNT(expected)));
  ASSERT_OK(kerna_launch(own_kernel("products"), ONE_THREAD,
                         ARGS(kerna_arg_array(out), kerna_arg_array(in), kerna_arg_float(0.7))));
  const float* products = downloaded(out);

  EXPECT_EQUAL(fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQUAL(fegetexcept(), traps);
  EXPECT_EQUAL(fegetround(), rounding);
  fesetenv(FE_DFL_ENV);
  EXPECT(isnan(products[1]), "infinity times zero is %g", products[1]);
  EXPECT_BYTES(products, expected, sizeof(float));
  EXPECT_BYTES(products + 2, expected + 2, 4 * sizeof(float));
}

static void change_nothing(void) {}

static void change_everything(void) {
  feenableexcept(FE_ALL_EXCEPT);
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
}

CHILD(multiply_as_usual) { multiply_in(change_nothing); }
CHILD(multiply_with_traps_and_other_rounding) { multiply_in(change_everything); }

TEST(the_hosts_floating_point_environment_is_neither_used_nor_changed) {
  on_any_thread("multiply_as_usual", 0, "");
  on_any_thread("multiply_with_traps_and_other_rounding", 0, "");
}

// ---- Other signals

static atomic_bool is_done;

static void one_handler(int number) { _exit(128 + number); }
static void another_handler(int number) { _exit(number); }

static void* keep_changing_handlers(void* unused) {
  const int numbers[] = {SIGINT, SIGTERM, SIGSEGV, SIGUSR2};
  for (bool is_last = false, is_odd = false; !is_last; is_odd = !is_odd) {
    is_last = is_done;
    const sighandler_t set = is_odd ? one_handler : another_handler;
    for (size_t i = 0; i < COUNT(numbers); ++i) signal(numbers[i], set);
    usleep(2000);
    for (size_t i = 0; i < COUNT(numbers); ++i) {
      struct sigaction now;
      sigaction(numbers[i], NULL, &now);
      EXPECT(now.sa_handler == set, "the handler for \"%s\" is another", strsignal(numbers[i]));
    }
  }
  return unused;
}

CHILD(start_and_compile_while_handlers_change) {
  pthread_t changer;
  pthread_create(&changer, NULL, keep_changing_handlers, NULL);
  open_tested_device();
  divide_by_zero_in(own_kernel("quotient"));
  // Where there is no NVRTC this fails, which is no matter.
  kerna_code_compile(cuda_kernels, strlen(cuda_kernels),
                     SIZED(kerna_module_options, .skip_cache = 1), &(kerna_code){NULL});
  is_done = true;
  pthread_join(changer, NULL);
}

TEST(a_handler_is_never_displaced_whenever_the_host_installs_it) {
  EXPECT_CLEAN(run_child("start_and_compile_while_handlers_change", LIST("POCL_KERNEL_CACHE=0")));
}
