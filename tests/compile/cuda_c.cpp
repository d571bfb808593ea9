// CUDA C as far as it goes with no GPU: to an image and its signatures.
#include "compile/cuda/cuda_c.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <clocale>
#include <csignal>
#include <fstream>
#include <thread>

#include "layers.hpp"
#include "support/text.hpp"

using namespace kerna::compile;
using kerna::text;

namespace {

Compiled compile_text(const std::string& source, const Options& options = {}) {
  return compile_cuda_c(make_source(source, "mine.cu", KERNA_FORMAT_CUDA), options, hopper,
                        nvrtc_alone());
}

std::string description(const Compiled& module, const char* kernel) {
  return describe(find_kernel(module.kernels, kernel, "the module"));
}

bool is_nvrtc_open() {
  std::string maps;
  std::getline(std::ifstream("/proc/self/maps"), maps, '\0');
  return maps.find("libnvrtc") != std::string::npos;
}

void expect_all_of_types_cu(const Compiled& module) {
  EXPECT_TEXT(module.log, "");
  EXPECT_TEXT(description(module, "numbers"),
              "numbers(const double* in, uint32_t* out, size_t "
              "count, bool flag, Mode mode, __half scale)");
  EXPECT_TEXT(summary(module, "numbers"), "const f64*, u32*, u64, bool, i8, f16");
  EXPECT_TEXT(summary(module, "structs"),
              "{2 f32}, {mixed 16}*, const {5 f32}*, {3 f32 in 16}, "
              "const {? 8}*, const {? 4}*, {? 4}");
  EXPECT_TEXT(summary(module, "vectors"),
              "{3 f32}, const {4 f32}*, const {2 f64}*, const f32*, const u64*");
  EXPECT_TEXT(summary(module, "untyped"), "const ?*, const ?*, const ?*, texture, u64");
  EXPECT_TEXT(summary(module, "casts_away"), "f32*, const f32*");
  EXPECT_TEXT(description(module, "nested"), "outer::inner::nested(Pair* pairs, int count)");
  EXPECT_TEXT(summary(module, "_Z10overloadedP5Mixed"), "{mixed 16}*");
  EXPECT_TEXT(description(module, "add_double"), "add_double(double* sum, double amount)");
  EXPECT_TEXT(summary(module, "chosen"), "{2 f32}*");
  EXPECT_TEXT(description(module, "fill<real>"), "fill<real>(double* items, double value)");
  EXPECT_TEXT(description(module, "fill<double, 2>"), description(module, "fill<real>"));
  EXPECT_TEXT(summary(module, "fill<Pair,3>"), "{2 f32}*, {2 f32}");
  EXPECT_EQUAL(find_kernel(module.kernels, "vectors", "").parameters[1].type.alignment, 16);
  EXPECT_EQUAL(module.kernels.size(), 13);
  std::vector<std::string> variables;
  variables.reserve(module.variables.size());
  for (const Variable& variable : module.variables) variables.push_back(variable.name);
  std::ranges::sort(variables);
  EXPECT_TEXT(kerna::join(variables), "outer::counter, weights");
  EXPECT_EQUAL(make_source(module.image, "", KERNA_FORMAT_AUTO).format, KERNA_FORMAT_CUBIN);
  EXPECT(module.image.find("__kerna") == std::string::npos,
         "the probe left something in the module");
}

const Options fill_instances{.instances = {"fill<real>", "fill<Pair, 3>"}};

}  // namespace

TEST_ONCE(nvrtc_gives_full_signatures_and_the_cache_keeps_them) {
  for (const bool is_second : {false, true}) {
    const Compiled module =
        compile_cuda_c(kernel_file("types.cu"), fill_instances, hopper, nvrtc_alone());
    EXPECT_EQUAL(module.from_cache, is_second);
    expect_all_of_types_cu(module);
  }
}

TEST_ONCE(nvcc_gives_the_same_signatures) {
  const Toolkit toolkit = with_nvcc();
  Source source = kernel_file("types.cu");
  source.bytes += "int main() {}\n";
  expect_all_of_types_cu(compile_cuda_c(source, fill_instances, hopper, toolkit));
}

TEST_ONCE(a_wrong_guess_at_the_kernels_costs_nothing_but_time) {
  const Compiled module = compile_text(R"(#define DROP(...)
      DROP(__global__ void ghost(int x) {})
      #define OPEN namespace hidden {
      OPEN __global__ void k(float2* real) { real->x = 1; } }
      extern "C" __global__ void plain(const short* x) {})");
  EXPECT_TEXT(module.log, "");
  EXPECT_TEXT(summary(module, "hidden::k"), "{2 f32}*");
  EXPECT_TEXT(description(module, "plain"), "plain(const short* x)");
}

TEST_ONCE(the_c_librarys_headers_need_no_options) {
  EXPECT_TEXT(compile_cuda_c(kernel_file("standard.cu"), {}, hopper, nvrtc_alone()).log, "");
}

TEST_ONCE(cudas_own_headers_need_no_options) {
  const Toolkit toolkit = nvrtc_alone();
  if (toolkit.include_folders.empty()) skip_because("CUDA's headers are not installed");
  const Compiled module =
      compile_cuda_c(kernel_file("headers.cu"), {.flags = {"-arch=compute_80"}}, hopper, toolkit);
  EXPECT_TEXT(module.log, "");
  EXPECT_TEXT(summary(module, "libraries"), "f32*, const {2 f32}*");
}

TEST_ONCE(without_nvcc_host_code_is_refused_with_both_ways_out) {
  const Toolkit toolkit = nvrtc_alone();
  EXPECT_REFUSED(compile_cuda_c(kernel_file("course.cu"), {}, hopper, toolkit), "ERROR_COMPILE",
                 "course.cu(4)", "install nvcc", "take the host code out");
  EXPECT_REFUSED(compile_text("__global__ void k() {}\nint main() { k<<<1, 1>>>(); }"),
                 "mine.cu(2)", "install nvcc", "take the host code out");
}

TEST_ONCE(a_generic_lambda_in_a_kernel_needs_no_nvcc) {
  const Compiled module = compile_text(R"(
      template <class F> __device__ int twice(int x, F f) { return f(x, x); }
      __global__ void k(int* x) { *x = twice(*x, [](auto a, auto b) { return a + b; }); })");
  EXPECT_TEXT(summary(module, "k"), "i32*");
}

TEST_ONCE(a_generic_lambda_needs_no_nvcc_however_its_line_is_written) {
  for (const char* lambda : {"[](\nauto a)", "\t/* größe 测 */\t[](\nauto a)", "[&](auto&& a)"}) {
    in_case("%s", lambda);
    const Compiled module = compile_text(
        text("__global__ void k(int* x) {{ *x =\n{} {{ return a + 1; }}(*x); }}", lambda));
    EXPECT_TEXT(summary(module, "k"), "i32*");
  }
}

TEST_ONCE(the_word_auto_does_not_make_host_code_pass_for_device_code) {
  EXPECT_REFUSED(compile_text("auto on_host() { return 1; }\n"
                              "__global__ void k(int* x) { *x = on_host(); }"),
                 "mine.cu(1)", "take the host code out");
}

TEST_ONCE(nvcc_takes_folders_and_defines_as_text) {
  const Toolkit toolkit = with_nvcc();
  const std::string folder = text("{}/a b,$x `y` 'é\"", temp_folder());
  write_text(folder + "/broken.h", "static_assert(sizeof(WORDS) == 9, \"\");\nnonsense here;\n");
  const Source source = make_source("#include <broken.h>\nint main() {}\n#include <vector>\n",
                                    "mine.cu", KERNA_FORMAT_CUDA);
  const std::string failure = failure_of([&] {
    compile_cuda_c(source, {.include_dirs = {folder}, .defines = {"WORDS=\"$x, `y` \""}}, hopper,
                   toolkit);
  });
  EXPECT_WORDS(failure.c_str(), (folder + "/broken.h(2)").c_str(), "1 error detected");
  EXPECT_REFUSED(compile_cuda_c(source, {.flags = {"--std=c++17", "-D", "A=$x", "-w"}}, hopper,
                                {.nvrtc = "/nonexistent", .nvcc = "/nonexistent/nvcc"}),
                 "ERROR_UNAVAILABLE", "cannot run /nonexistent/nvcc");
  EXPECT_REFUSED(
      compile_cuda_c(source, {.flags = {"-O$x"}}, hopper, {"/nonexistent", toolkit.nvcc}),
      "ERROR_VALUE", "-O$x", "shell");
}

TEST_ONCE(without_any_compiler_the_message_says_what_to_install) {
  EXPECT_REFUSED(compile_cuda_c(kernel_file("uses.cu"), {}, hopper, {.nvrtc = "/nonexistent"}),
                 "ERROR_UNAVAILABLE", "NVRTC", "CUDA_HOME", "PTX");
}

TEST_ONCE(an_error_names_the_users_line_and_nothing_of_the_probe) {
  const std::string failure = failure_of(
      [] { compile_text("// one\n__global__ void k(Unknown* x) {}\n", {.defines = {"A=1"}}); });
  EXPECT_WORDS(failure.c_str(), "ERROR_COMPILE", "mine.cu(2)", "\"Unknown\" is undefined");
  EXPECT(failure.find("__kerna") == failure.npos && failure.find("nvcc") == failure.npos, "%s",
         failure.c_str());
}

TEST_ONCE(a_wrong_instance_or_option_is_named) {
  const std::string source = "template <class T> __global__ void k(T*) {}";
  EXPECT_REFUSED(compile_text(source, {.instances = {"k<flaot>"}}), "ERROR_COMPILE", "flaot");
  EXPECT_REFUSED(compile_text(source, {.instances = {"k<int>; int x"}}), "ERROR_VALUE", "k<int>;");
  EXPECT_REFUSED(compile_text(source, {.flags = {"--no-such"}}), "ERROR_COMPILE", "--no-such");
  EXPECT_REFUSED(compile_text(source, {.flags = {"-I"}}), "ERROR_VALUE", "-I");
}

TEST_ONCE(headers_may_have_a_byte_order_mark) {
  const std::string folder = temp_folder();
  write_text(folder + "/sub/outer.h",
             "\xEF\xBB\xBF#pragma once\r\n#include \"inner.h\"\r\n"
             "struct Item { Part a, b; };\r\n");
  write_text(folder + "/sub/inner.h", "\xEF\xBB\xBFtypedef short Part;\r\n");
  const Compiled module = compile_text(
      "#include \"sub/outer.h\"\n#include <./sub/outer.h>\n__global__ void k(Item item) {}",
      {.include_dirs = {folder}});
  EXPECT_TEXT(summary(module, "k"), "{2 i16}");
}

TEST_ONCE(kernels_and_their_macros_may_stand_in_headers) {
  const std::string folder = temp_folder();
  write_text(folder + "/portable.h", "#define KERNEL extern \"C\" __global__\n");
  write_text(folder + "/library.h", "#include \"portable.h\"\nKERNEL void theirs(int* a) {}\n");
  const Compiled module =
      compile_text("#include \"library.h\"\nKERNEL void mine(GLOBAL float* RESTRICT b, int n) {}",
                   {.include_dirs = {folder}, .defines = {"GLOBAL=", "RESTRICT=__restrict__"}});
  EXPECT_TEXT(description(module, "theirs"), "theirs(int* a)");
  EXPECT_TEXT(description(module, "mine"), "mine(float* b, int n)");
}

TEST_ONCE(a_users_header_wins_over_a_stand_in) {
  const std::string folder = temp_folder();
  write_text(folder + "/math.h", "typedef double Mine;\n");
  EXPECT_TEXT(summary(compile_text("#include \"math.h\"\n__global__ void k(Mine x) {}",
                                   {.include_dirs = {folder}}),
                      "k"),
              "f64");
}

TEST_ONCE(a_gpu_newer_than_nvrtc_gets_ptx_and_an_older_one_a_reason) {
  const Toolkit toolkit = nvrtc_alone();
  const Source source = make_source("__global__ void k(float* x) {}", "", KERNA_FORMAT_AUTO);
  const Compiled newer = compile_cuda_c(source, {}, {990, 99000}, toolkit);
  EXPECT_EQUAL(make_source(newer.image, "", KERNA_FORMAT_AUTO).format, KERNA_FORMAT_PTX);
  EXPECT_REFUSED(compile_cuda_c(source, {}, {20, 13000}, toolkit), "ERROR_UNSUPPORTED", "sm_20");
  EXPECT_REFUSED(compile_cuda_c(source, {}, {90, 10020}, toolkit), "ERROR_UNAVAILABLE",
                 "Update the driver");
}

TEST_ONCE(every_truncation_of_a_cubin_is_refused) {
  const std::string cubin = compile_text("__global__ void k(float* x) { *x = 1; }").image;
  for (size_t length = 1; length < cubin.size(); ++length) {
    const std::string failure =
        failure_of([&] { make_source(cubin.substr(0, length), "k.cubin", KERNA_FORMAT_AUTO); });
    ASSERT(failure.starts_with("KERNA_ERROR_COMPILE: k.cubin"), "at %zu bytes: %s", length,
           failure.c_str());
  }
}

TEST_ONCE(the_target_and_the_instances_are_part_of_the_key) {
  const Toolkit toolkit = nvrtc_alone();
  const Source source = make_source("template <int> __global__ void keyed() {}", "", 0);
  const auto is_hit = [&](const char* instance, int architecture) {
    return compile_cuda_c(source, {.instances = {instance}}, {architecture, 13000}, toolkit)
        .from_cache;
  };
  EXPECT(!is_hit("keyed<1>", 90) && is_hit("keyed<1>", 90), "the second load is a hit");
  EXPECT(!is_hit("keyed<2>", 90), "another instance is a miss");
  EXPECT(!is_hit("keyed<1>", 80), "another GPU is a miss");
}

CHILD(compile_vadd) {
  const Compiled module = for_cuda(read_source("ptx/vadd.cu", KERNA_FORMAT_AUTO), {}, hopper);
  printf("hit %d, NVRTC open %d, %s", module.from_cache, is_nvrtc_open(),
         description(module, "vadd").c_str());
}

TEST_ONCE(a_hit_never_opens_nvrtc) {
  nvrtc_alone();
  const char* const environment[] = {formatted("KERNA_CACHE_DIR=%s", temp_folder()), nullptr};
  EXPECT_WORDS(run_child("compile_vadd", environment).out, "hit 0, NVRTC open 1");
  EXPECT_WORDS(run_child("compile_vadd", environment).out,
               "hit 1, NVRTC open 0, vadd(const float* a, const float* b, float* c)");
}

CHILD(compile_on_four_threads) {
  std::setlocale(LC_ALL, "");
  const std::string locale = std::setlocale(LC_ALL, nullptr);
  struct sigaction ours {};
  ours.sa_sigaction = [](int, siginfo_t*, void*) {};
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &ours, nullptr);

  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([] {
      for (int i = 0; i < 2; ++i) compile_text("__global__ void k() {}", {.skip_cache = true});
    });
  }
  threads.clear();

  EXPECT_TEXT(std::setlocale(LC_ALL, nullptr), locale);
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    EXPECT(now.sa_sigaction == ours.sa_sigaction, "signal %d has another handler", signal);
    EXPECT_EQUAL(now.sa_flags & (SA_SIGINFO | SA_ONSTACK | SA_RESTART), ours.sa_flags);
  }
}

TEST_ONCE(nvrtc_leaves_signal_handlers_and_the_locale_as_they_were) {
  nvrtc_alone();
  for (const char* locale : {"LC_ALL=C", "LC_ALL=C.UTF-8"}) {
    const char* const environment[] = {locale, nullptr};
    EXPECT_CLEAN(run_child("compile_on_four_threads", environment));
  }
}

TEST_ONCE(a_type_that_only_looks_like_one_of_cs_own_is_still_probed) {
  const Compiled module = compile_text(R"(struct Wide { double re, im; };
      extern "C" __global__ void plain(const unsigned char* a, long n, float* b) { *b = a[n]; }
      #define float double
      extern "C" __global__ void widened(float* x, float y) { *x = y; }
      #define short Wide
      extern "C" __global__ void hidden(short* x) { x->re = 1; })");
  EXPECT_TEXT(summary(module, "plain"), "const u8*, i64, f32*");
  EXPECT_TEXT(summary(module, "widened"), "f64*, f64");
  EXPECT_TEXT(summary(module, "hidden"), "{2 f64}*");
}

TEST_ONCE(integers_of_128_bits_need_no_option) {
  const char* source = "__global__ void k(long* a) { *a = (__int128)a[1] * a[2] >> 64; }";
  EXPECT_TEXT(summary(compile_text(source), "k"), "i64*");
}

CHILD(compile_through_an_interrupt) {
  static std::atomic<int> interrupts = 0;
  std::signal(SIGINT, [](int) { ++interrupts; });
  std::signal(SIGTERM, [](int) { ++interrupts; });
  std::atomic<bool> is_done = false;
  std::thread sender([&] {
    for (; !is_done; usleep(500)) {
      kill(getpid(), SIGINT);
      kill(getpid(), SIGTERM);
    }
  });
  const std::string source = "#include <cuda_runtime.h>\n__global__ void k() {}";
  const std::string outcome = failure_of(
      [&] { for_no_device(make_source(source, "k.cu", KERNA_FORMAT_CUDA), {.skip_cache = true}); });
  is_done = true;
  sender.join();
  EXPECT_TEXT(outcome, "no error");
  EXPECT(interrupts > 0, "the handler never ran");
}

TEST_ONCE(an_interrupt_during_a_compile_goes_to_the_programs_own_handler) {
  nvrtc_alone();
  EXPECT_CLEAN(run_child("compile_through_an_interrupt", nullptr));
}
