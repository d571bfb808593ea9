#include <algorithm>

#include "compile/source/program_text.hpp"
#include "layers.hpp"
#include "support/text.hpp"

using namespace kerna::compile;

namespace {

std::vector<Signature> kernels_named(std::initializer_list<const char*> symbols) {
  std::vector<Signature> kernels;
  for (const char* symbol : symbols) kernels.push_back(signature_from_symbol(symbol, {8}));
  return kernels;
}

Signature old_triple() { return for_cuda(kernel_file("old.ptx"), {}, hopper).kernels.at(0); }

}  // namespace

TEST_ONCE(a_mangled_name_gives_the_types) {
  const Signature kernel =
      signature_from_symbol("_ZN2ns4stepEPKfP6float4P4Bodyjx6__half", {8, 8, 8, 4, 8, 2});
  EXPECT_TEXT(describe(kernel),
              "ns::step(const float*, float4*, Body*, unsigned int, long long, __half)");
  EXPECT_TEXT(summary(kernel), "const f32*, {4 f32}*, ?*, u32, i64, f16");
  EXPECT_TEXT(describe(signature_from_symbol("_Z5scaleIdEvPT_S0_", {8, 8})),
              "scale<double>(double*, double)");
}

TEST_ONCE(a_plain_name_gives_only_the_sizes) {
  EXPECT_TEXT(summary(signature_from_symbol("vadd", {8, 4})), "<8>, <4>");
  EXPECT_TEXT(summary(signature_from_symbol("_Znonsense", {8})), "<8>");
}

TEST_ONCE(a_declaration_may_be_written_in_any_of_cs_ways) {
  struct Case {
    const char* declaration;
    uint64_t bytes;
    const char* summary;
  };
  for (const Case& row : std::initializer_list<Case>{
           {"float const *__restrict__ a", 8, "const f32*"},
           {"float* const a", 8, "f32*"},
           {"(double a[])", 8, "f64*"},
           {"const int (*rows)[4]", 8, "const i32*"},
           {"const float** table", 8, "u64*"},
           {"long unsigned long int n", 8, "u64"},
           {"unsigned", 4, "u32"},
           {"std::int16_t n /* a, b */", 2, "i16"},
           {"char* bytes", 8, "?*"},
           {"struct Body* bodies", 8, "?*"},
           {"Map<int, float> map", 24, "<24>"},
           {"float3 point", 12, "{3 f32}"},
           {"cuda::std::complex<double>* z", 8, "{2 f64}*"},
           {"cudaTextureObject_t image", 8, "texture"},
       }) {
    in_case("%s", row.declaration);
    EXPECT_TEXT(summary(declare(signature_from_symbol("k", {row.bytes}), row.declaration)),
                row.summary);
  }
  EXPECT_TEXT(describe(declare(signature_from_symbol("k", {}), "void")), "k()");
  EXPECT_TEXT(describe(declare(old_triple(), "float* x, unsigned n")),
              "triple(float* x, unsigned int n)");
}

TEST_ONCE(a_declaration_that_is_surely_wrong_is_refused) {
  const Signature triple = old_triple();
  EXPECT_REFUSED(declare(triple, "float* x"), "ERROR_TYPE", "has 2 parameters", "has 1");
  EXPECT_REFUSED(declare(triple, "float* x, float n"), "ERROR_TYPE", "parameter 2", "float n");
  EXPECT_REFUSED(declare(triple, "float* x, long n"), "ERROR_TYPE", "parameter 2");
  EXPECT_REFUSED(declare(triple, "double x, int n"), "ERROR_TYPE", "parameter 1");
  EXPECT_REFUSED(declare(signature_from_symbol("_Z1kPf", {8}), "double* x"), "ERROR_TYPE",
                 "float*");
  for (const char* nonsense :
       {"float* x,, int n", "float* x; int n", "*, 3", "float* x y, int n"}) {
    EXPECT_REFUSED(declare(triple, nonsense), "ERROR_VALUE", nonsense);
  }
}

TEST_ONCE(declaring_const_does_not_hide_a_write) {
  EXPECT_TEXT(summary(declare(old_triple(), "const float* x, int n")), "f32*, i32");
}

TEST_ONCE(a_kernel_is_found_by_any_name_that_fits_it_alone) {
  const auto kernels =
      kernels_named({"add", "_ZN1a3addEPf", "_ZN1a1b4deepEPf", "_Z4fillIjLi4EEvPT_"});
  const std::pair<const char*, size_t> cases[] = {
      {"add", 0},  {"::add", 0},   {"a::add", 1}, {"_ZN1a3addEPf", 1},
      {"deep", 2}, {"b::deep", 2}, {"fill", 3},   {"fill< unsigned int,4 >", 3},
  };
  for (const auto& [name, index] : cases) {
    EXPECT_TEXT(find_kernel(kernels, name, "m").symbol, kernels[index].symbol);
  }
  EXPECT_REFUSED(find_kernel(kernels, "eep", "m.ptx"), "NOT_FOUND",
                 "no kernel \"eep\" in m.ptx; it has: add, a::add, a::b::deep");
  EXPECT_REFUSED(find_kernel(kernels, "fill<float, 4>", "m"), "NOT_FOUND", "instances");
}

TEST_ONCE(an_overloaded_name_is_refused_with_names_that_work) {
  const auto kernels = kernels_named({"_Z1fPf", "_Z1fPd"});
  EXPECT_REFUSED(find_kernel(kernels, "f", "m"), "ambiguous", "\"_Z1fPf\" for f(float*)",
                 "\"_Z1fPd\" for f(double*)");
  for (const Signature& kernel : kernels) {
    EXPECT_TEXT(find_kernel(kernels, KernelIndex(kernels, "m").lookup_name(kernel), "m").symbol,
                kernel.symbol);
  }
}

TEST_ONCE(the_format_comes_from_the_option_then_the_name_then_the_content) {
  const auto format_of = [](const char* text, const char* name, kerna_format format = 0) {
    return make_source(text, name, format).format;
  };
  EXPECT_EQUAL(format_of("__global__ void k();", "k.cu", KERNA_FORMAT_OPENCL), KERNA_FORMAT_OPENCL);
  EXPECT_EQUAL(format_of("__global__ void k();", "K.CL"), KERNA_FORMAT_OPENCL);
  EXPECT_EQUAL(format_of("// __kernel\n__global__ void kernel();", "k.txt"), KERNA_FORMAT_CUDA);
  EXPECT_EQUAL(format_of("/* __global__ */ kernel void k();", ""), KERNA_FORMAT_OPENCL);
  EXPECT_EQUAL(format_of("// __global__\n.version 8.0", "a.cu/k"), KERNA_FORMAT_PTX);
  EXPECT_REFUSED(format_of("int x;", "k.txt"), "k.txt", "State its format");
}

TEST_ONCE(a_log_that_ignores_line_directives_gets_the_users_lines) {
  const ProgramText program =
      prepare_program(make_source("kernel void k();", "mine.cl", 0), {.defines = {"A", "B"}});
  const size_t line =
      1 + std::ranges::count(program.text.substr(0, program.text.find("kernel")), '\n');
  const std::string log = kerna::text("<kernel>:{0}:8: error\nsub/input.cl:{0}:1: note", line);
  EXPECT_TEXT(with_source_lines(log, program),
              kerna::text("mine.cl:1:8: error\nsub/input.cl:{}:1: note", line));
  const ProgramText renumbered = prepare_program(
      make_source("#line 7 \"part\"\n\nkernel void k();", "mine.cl", 0), {.defines = {"A", "B"}});
  EXPECT_TEXT(with_source_lines(kerna::text("<kernel>:{}:8", line + 2), renumbered), "part:8:8");
}
