// PTX that is large in each way that it can be. Each size runs in a new process, under a 1 GiB cap.
#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "compile/signature/from_ptx.hpp"
#include "ptx/translate.hpp"
#include "support/error.hpp"
// cmocka's macros would rename our functions.
#include "harness.h"

using namespace kerna;

namespace {

// In `pattern`, # is the number of the copy, and ^ the next number.
std::string copies(size_t count, std::string_view pattern) {
  std::string all;
  for (size_t i = 0; i < count; ++i) {
    for (const char c : pattern) {
      c == '#' || c == '^' ? all += std::to_string(i + (c == '^' ? 1 : 0)) : all += c;
    }
  }
  return all;
}

std::string kernel(const std::string& body) {
  return ".entry k(.param .u64 p) { .reg .b32 %r<4000000000>; .reg .b64 %d; .reg .pred %p;\n"
         "ld.param.u64 %d, [p]; cvta.to.global.u64 %d, %d;\n" +
         body + "}\n";
}

constexpr std::string_view stage =
    "ld.global.u32 %r^, [%d+4]; add.u32 %r0, %r0, %r^; setp.gt.u32 %p, %r0, 9; @%p bra L#; "
    "st.global.u32 [%d], %r0; L#: ";

struct Shape {
  const char* name;
  std::string (*make)(size_t count);
  size_t usual;         // 0 if ten times as many are past a limit
  size_t too_many = 0;  // 0 if only the limit on any source holds
  const char* refusal = "";
};

// clang-format off
constexpr Shape shapes[] = {
    {"kernels", [](size_t n) { return copies(n, ".entry k#(.param .u64 p) { .reg .b64 %d; ld.param.u64 %d, [p]; st.u32 [%d], #; }\n"); }, 300},
    {"prototypes", [](size_t n) { return copies(n, ".func f;"); }, 10'000, 1'100'000, "may declare"},
    {"variables", [](size_t n) { return ".shared .b8 v" + copies(n, ",v") + ";"; }, 10'000, 9'000'000, "may declare"},
    {"parameters", [](size_t n) { return ".entry k(" + copies(n, ".param .u64 p#,") + ") {}"; }, 0, 100'000, "parameters take"},
    {"initializer", [](size_t n) { return ".global .u32 table[] = {" + copies(n, "#, ") + "0};"; }, 50'000},
    {"empty rows", [](size_t n) { return ".global .u8 table[][1000000000] = {" + copies(n, "{}, ") + "{1}};"; }, 0, 2, "too large"},
    {"one long line", [](size_t n) { return kernel(copies(n, stage)); }, 500, 100'000, "statements"},
    {"barriers", [](size_t n) { return kernel(copies(n, std::string(stage) + "@%p bar.sync 0;\n")); }, 300},
    {"waits", [](size_t n) { return kernel(copies(n, "bar.sync 0;")); }, 0, 70'000, "wait at over"},
    {"registers", [](size_t n) { return kernel(copies(n, "ld.u32 %r#, [%d];") + "bar.sync 0;" + copies(n, "st.u32 [%d], %r#;")); }, 1000},
    {"lasting registers", [](size_t n) { return kernel("bar.sync 0;" + copies(n, "@%p ld.u32 %r#, [%d];") + copies(n, "st.u32 [%d], %r#;")); }, 0, 20'000, "live registers"},
    {"operands", [](size_t n) { return kernel("mov.b32 {" + copies(n, "a,") + "a}, 1;"); }, 0, 9'000'000, "operands"},
    {"long instructions", [](size_t n) { return kernel(copies(n, "mov.b32 {" + copies(4000, "a,") + "a}, 1;")); }, 0, 900, "statements"},
    {"modifiers", [](size_t n) { return kernel("ret" + copies(n, ".uni") + ";"); }, 0, 5'000'000, "modifiers"},
    {"dimensions", [](size_t n) { return ".global .b8 v" + copies(n, "[1]") + ";"; }, 0, 5'000'000, "dimensions"},
    {"braces", [](size_t n) { return kernel(std::string(n, '{') + std::string(n, '}')); }, 0, 100'000, "braces nest"},
    {"loops", [](size_t n) { return kernel(copies(n, "L#: add.u32 %r0, %r0, 1;") + [n] { std::string ends; for (size_t i = n; i-- > 0;) ends += text("@%p bra L{};", i); return ends; }()); }, 0, 1000, "loops nest"},
    {"local memory", [](size_t n) { return kernel(text(".local .b8 big[{}];", n)); }, 0, 1'000'000, "local memory"},
    {"wide calls", [](size_t n) { return copies(n, ".func f# { membar.gl; }") + kernel(copies(n, "call f#;")); }, 1000},
    {"deep calls", [](size_t n) { return ".func f0 {}" + copies(n, ".func f^ { call f#; }") + kernel(text("call f{};", n)); }, 0, 10'000, "calls nest"},
    {"doubling calls", [](size_t n) { return ".func f0 {}" + copies(n, ".func f^ { call f#; call f#; }") + kernel(text("call f{};", n)); }, 0, 40, "statements"},
    {"virtual calls", [](size_t n) { return copies(n, ".func f# { .reg .b64 %f; mov.u64 %f, f#; ld.u64 %f, [%f]; call %f; st.u64 [%f], #; }") + kernel("call %d;"); }, 200},
    {"large callee", [](size_t n) { return ".func f {" + copies(n, "add.u32 %r1, %r2, #;\n") + "}" + kernel(""); }, 20'000},
};
// clang-format on

// A refusal at a kernel's lookup is timed from there, since its module may be of any size.
std::string load_and_translate(const std::string& source, std::clock_t& refusal_start) {
  try {
    const compile::Compiled compiled = compile::from_ptx(source, "k.ptx");
    const ptx::ModuleIndex module(compiled.image, "k.ptx");
    refusal_start = std::clock();
    if (const ptx::Variable* table = module.variable("table")) module.initial_value(*table);
    for (const compile::Signature& signature : compiled.kernels) {
      ptx::translate(module, signature.symbol, {.checks = ptx::Checks::allocations});
    }
    return "loaded";
  } catch (const Error& error) {
    return error.what();
  }
}

// Unlike getrusage's, this peak is not inherited from the parent.
double peak_bytes() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return 1024 * kibibytes;
}

struct Cost {
  double text_bytes;
  double seconds;  // of the processor, so that other work matters little
  double bytes;
  const char* outcome;
};

Cost cost_of(const Shape& shape, size_t count) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip_because("a sanitizer's own memory and time would be measured");
#endif
  in_case("%s, %zu", shape.name, count);
  const char* const environment[] = {formatted("KERNA_TEST_SHAPE=%td %zu", &shape - shapes, count),
                                     nullptr};
  const outcome child = run_child("load_one_shape", environment);
  EXPECT_CLEAN(child);
  char* rest = nullptr;
  const Cost cost{std::strtod(child.out, &rest), std::strtod(rest, &rest), std::strtod(rest, &rest),
                  rest};
  std::printf("%s, %zu: %.0f bytes of text, %.3f s, %.0f bytes\n", shape.name, count,
              cost.text_bytes, cost.seconds, cost.bytes);
  return cost;
}

}  // namespace

CHILD(load_one_shape) {
  const rlimit cap{1 << 30, 1 << 30};
  assert_int_equal(setrlimit(RLIMIT_AS, &cap), 0);
  char* rest = std::getenv("KERNA_TEST_SHAPE");
  const Shape& shape = shapes[std::strtoul(rest, &rest, 10)];
  const double bytes = peak_bytes();
  const std::string source = ".version 8.7\n.target sm_90\n.address_size 64\n" +
                             shape.make(std::strtoul(rest, nullptr, 10));
  const std::clock_t start = std::clock();
  std::clock_t refusal_start = start;
  const std::string outcome = load_and_translate(source, refusal_start);
  const std::clock_t ticks = std::clock() - (outcome == "loaded" ? start : refusal_start);
  std::printf("%zu %f %.0f %s", source.size(), static_cast<double>(ticks) / CLOCKS_PER_SEC,
              peak_bytes() - bytes, outcome.c_str());
}

// A square law would give a hundred, so these leave room for noise and for vectors that double.
TEST_ONCE(ten_times_the_text_takes_about_ten_times_the_time_and_memory) {
  for (const Shape& shape : shapes) {
    if (shape.usual == 0) continue;
    const Cost usual = cost_of(shape, shape.usual);
    const Cost large = cost_of(shape, 10 * shape.usual);
    EXPECT_WORDS(large.outcome, "loaded");
    EXPECT(large.seconds < 25 * usual.seconds + 0.05, "%f s, against %f", large.seconds,
           usual.seconds);
    EXPECT(large.bytes < 15 * usual.bytes + 1e6, "%.0f bytes, against %.0f", large.bytes,
           usual.bytes);
  }
}

TEST_ONCE(past_a_limit_the_refusal_is_quick_and_fits_in_a_gibibyte) {
  for (const Shape& shape : shapes) {
    if (shape.too_many == 0) continue;
    const Cost cost = cost_of(shape, shape.too_many);
    EXPECT_WORDS(cost.outcome, shape.refusal, "k.ptx");
    EXPECT(cost.seconds < 3, "it took %f s; under one is usual", cost.seconds);
  }
}

TEST_ONCE(code_that_is_not_translated_takes_no_more_memory_than_its_text) {
  const Cost cost = cost_of(shapes[COUNT(shapes) - 1], 300'000);
  EXPECT_WORDS(cost.outcome, "loaded");
  // The test's own copy, the image, and the index's.
  EXPECT(cost.bytes < 4 * cost.text_bytes, "%.0f bytes for %.0f", cost.bytes, cost.text_bytes);
}
