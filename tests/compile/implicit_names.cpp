// What nvcc declares with no #include, NVRTC has too. nvcc itself checks the expected values.
#include "compile/cuda/implicit_names.hpp"

#include "compile/cuda/cuda_c.hpp"
#include "layers.hpp"

using namespace kerna::compile;

namespace {

Compiled with_nvrtc(const std::string& source, Options options = {}) {
  options.skip_cache = true;
  return compile_cuda_c(make_source(source, "mine.cu", KERNA_FORMAT_CUDA), options, hopper,
                        nvrtc_alone());
}

void expect_compiles(const std::string& source, const Options& options = {}) {
  in_case("%s", source.c_str());
  EXPECT_TEXT(failure_of([&] { EXPECT_TEXT(with_nvrtc(source, options).log, ""); }), "no error");
}

}  // namespace

TEST_ONCE(nvrtc_has_the_names_that_nvcc_has) {
  const Compiled module = with_nvrtc(kernel_file("implicit.cu").bytes);
  EXPECT_TEXT(module.log, "");
  EXPECT_TEXT(summary(module, "implicit"), "u32*, u16, u64, i64, u64, f64*");
}

TEST_ONCE(nvcc_agrees_on_those_names) {
  const ProgramText program = prepare_program(kernel_file("implicit.cu"), {});
  const CudaResult result = run_nvcc(with_nvcc().nvcc, {program, {}, any_gpu});
  EXPECT(result.succeeded, "%s", result.log.c_str());
}

TEST_ONCE(a_programs_own_declaration_of_such_a_name_holds) {
  for (const char* source : {
           "typedef char uint; static_assert(sizeof(uint) == 1);",
           "typedef long long int64_t, *row; using ulong = int; static_assert(ulong(-1) < 0);",
           "struct ushort { int a; }; static_assert(sizeof(ushort) == 4);",
           "constexpr float M_PI = 3; static_assert(M_PI == 3 && M_E < 3);",
           "constexpr int M_PI = 3;\n#define TAU (2 * M_PI)\nstatic_assert(TAU == 6);",
           "enum { EOF, INT_MAX }; static_assert(INT_MAX == 1 && INT_MIN < 0);",
           "__device__ int f(int NAN, uint b) { return NAN + b; }",
           "#define M_PI 3.0f\nstatic_assert(sizeof(M_PI) == 4);",
           "#define uint char\nstatic_assert(sizeof(uint) == 1);",
           "namespace mine { typedef char uint; } static_assert(sizeof(uint) == 4);",
           "#if 0\ntypedef char uint;\n#endif\nstatic_assert(sizeof(uint) == 4);",
           ("namespace std { template <class> struct numeric_limits { enum { digits = 1 }; }; }\n"
            "static_assert(std::numeric_limits<int>::digits == 1);"),
       }) {
    expect_compiles(source);
  }
  expect_compiles("static_assert(M_PI == 3);", {.defines = {"M_PI=3"}});
}

TEST_ONCE(such_names_serve_headers_instances_and_pasted_tokens) {
  const std::string folder = temp_folder();
  write_text(folder + "/mine.h", "#ifndef M_PI\n#error\n#endif\ntypedef int64_t Index;\n");
  expect_compiles(
      "#include <mine.h>\n#include <cmath>\n#include <cstdint>\n"
      "static_assert(sizeof(Index) == sizeof(std::size_t));",
      {.include_dirs = {folder}});
  expect_compiles("#define INT(n) int##n##_t\nstatic_assert(sizeof(INT(16)) == 2);");
  const Compiled module = with_nvrtc("template <class T> __global__ void k(T* a) { *a = 1; }",
                                     {.instances = {"k<uint>"}});
  EXPECT_TEXT(summary(module, "k<uint>"), "u32*");
}

TEST_ONCE(type_traits_need_no_include) {
  if (nvrtc_alone().include_folders.empty()) skip_because("CUDA's headers are not installed");
  expect_compiles(
      "static_assert(std::is_signed<int64_t>::value && INT_MAX == "
      "std::numeric_limits<int>::max());");
}

TEST_ONCE(a_mistake_beside_such_a_name_is_the_only_error) {
  EXPECT_REFUSED(with_nvrtc("\n__global__ void k(uint* a) { *a = M_PI * raduis; }"), "mine.cu(2)",
                 "\"raduis\" is undefined", "1 error");
}

TEST_ONCE(a_program_that_needs_no_such_name_gets_none) {
  const ProgramText program{"k.cu", "typedef int uint; // M_PI\n__global__ void k(uint* a) {}"};
  EXPECT_TEXT(ImplicitNames({program, {}, hopper}).declarations(), "");
}
