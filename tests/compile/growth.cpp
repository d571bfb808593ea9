// At ten times a module's size, Kerna's own work grows about tenfold. A quadratic scan would grow a
// hundredfold, so the margin can be wide. No vendor's compiler runs here.
#include <ctime>

#include "compile/cache/entry.hpp"
#include "compile/cuda/declarations.hpp"
#include "compile/opencl/signatures.hpp"
#include "compile/source/source_files.hpp"
#include "layers.hpp"
#include "support/text.hpp"

using namespace kerna::compile;
using kerna::text;

namespace {

constexpr size_t usual_kernels = 400;

// The least of three, since other processes slow this one's caches.
double cpu_seconds(const std::function<void()>& work) {
  double least = 1e9;
  for (int round = 0; round < 3; ++round) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

// `part` is repeated with each number in place of {0}.
void expect_linear(const char* start, const char* part,
                   const std::function<void(const std::string&, size_t)>& work) {
  const auto seconds_for = [&](size_t count, int runs) {
    std::string source = start;
    for (size_t i = 0; i < count; ++i) source += text(fmt::runtime(part), i);
    return cpu_seconds([&] {
      for (int run = 0; run < runs; ++run) work(source, count);
    });
  };
  const double growth = 10 * seconds_for(10 * usual_kernels, 1) / seconds_for(usual_kernels, 10);
  printf("ten times the size took %.1f times as long\n", growth);
  EXPECT(growth < 50, "that is not linear");
}

// As a compiler would, of struct { float x, y; }.
ProbeAnswers answer_for_two_floats(const Probe& probe) {
  constexpr uint64_t a_float = 4 * 128 + 50;
  ProbeAnswers answers;
  for (const std::string& question : probe.questions) {
    const auto is_about = [&](const char* path) {
      return question.find(path) != std::string::npos;
    };
    if (is_about("it.x") || is_about("it.y")) {
      answers.push_back({is_about("it.x") ? 1U : 5U, 4, a_float});
    } else if (is_about("offsetof")) {
      answers.push_back({1, 8, 8 * 128 + 1});
    } else {
      answers.push_back({8, 4, 1});
    }
  }
  return answers;
}

}  // namespace

TEST_ONCE(reading_ptx_and_finding_each_of_its_kernels_is_linear) {
  expect_linear(".version 7.0\n.target sm_75\n.address_size 64\n",
                ".entry _ZN5space7k{0:06}EPf(.param .u64 p) {{ ret; }}\n",
                [](const std::string& ptx, size_t count) {
                  const Source source = make_source(ptx, "k.ptx", KERNA_FORMAT_AUTO);
                  const Compiled compiled =
                      decode(encode({.compiled = for_no_device(source, {})})).value().compiled;
                  const KernelIndex kernels(compiled.kernels, "k.ptx");
                  for (size_t i = 0; i < count; ++i) {
                    const Signature& kernel = kernels.find(text("k{:06}", i));
                    EXPECT(&kernels.find(kernels.lookup_name(kernel)) == &kernels.at(i), "%zu", i);
                  }
                });
}

TEST_ONCE(reading_cuda_c_is_linear) {
  expect_linear("#define KERNEL(name) __global__ void name\r\n",
                "#include <absent{0}.h>\r\ntypedef float t{0};\u00A0\r\n"
                "namespace n{0} {{ KERNEL(k{0})(t{0}* a) {{ *a = 1; }} }}\r\n",
                [](const std::string& cuda, size_t count) {
                  const Source source = make_source(cuda, "k.cu", KERNA_FORMAT_AUTO);
                  const ProgramText program = prepare_program(source, {});
                  const Includes includes = find_includes(program, {});
                  EXPECT_EQUAL(find_declared_kernels(program.text, includes.headers).size(), count);
                  SourceFiles gathered;
                  gather_files(source, {}, gathered);
                  EXPECT_EQUAL(gathered.files.size(), 1);
                });
}

TEST_ONCE(resolving_opencl_types_is_linear) {
  expect_linear("", "typedef struct {{ float x, y; }} t{0}; kernel void k{0}(t{0} a) {{}}\n",
                [](const std::string& opencl, size_t count) {
                  std::vector<ReportedKernel> reported;
                  for (size_t i = 0; i < count; ++i) {
                    reported.push_back({text("k{}", i), {{.name = "a", .type = text("t{}", i)}}});
                  }
                  const auto kernels =
                      opencl_signatures(reported, {.text = opencl}, {}, answer_for_two_floats);
                  EXPECT_TEXT(summary(kernels.back()), "{2 f32}");
                });
}
