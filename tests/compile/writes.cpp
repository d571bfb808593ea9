// What a kernel may write, which decides what may overlap.
#include "compile/cuda/binaries.hpp"
#include "compile/cuda/cuda_c.hpp"
#include "compile/signature/from_ptx.hpp"
#include "layers.hpp"
#include "support/text.hpp"

using namespace kerna;
using namespace kerna::compile;

namespace {

// `code` finds the parameter in a, and another pointer in o.
bool ptx_may_write(const std::string& functions, const std::string& code) {
  const std::string ptx = text(
      ".version 8.0\n.target sm_80\n.address_size 64\n{}\n.entry k(.param .u64 p, .param .u64 q) {{"
      "ld.param.u64 g, [p]; cvta.to.global.u64 a, g; ld.param.u64 o, [q]; {} }}",
      functions, code);
  return from_ptx(ptx, "k.ptx").kernels.at(0).parameters.at(0).may_be_written();
}

Compiled for_hopper(const std::string& source, const Options& options = {}) {
  return compile_cuda_c(make_source(source, "k.cu", KERNA_FORMAT_CUDA), options, hopper,
                        nvrtc_alone());
}

std::string as_fatbin(const std::vector<std::string>& parts) {
  const auto header = [](uint64_t start, const std::string& content) {
    const uint64_t words[] = {start, content.size()};
    return std::string(reinterpret_cast<const char*>(words), sizeof words) + content;
  };
  std::string entries;
  for (const std::string& part : parts)
    entries += header(0x10'0101'0000 + (part[0] == '.' ? 1 : 2), part);
  return header(0x0010'0001'BA55'ED50, entries);
}

}  // namespace

TEST_ONCE(a_pointer_is_only_read_if_no_route_takes_it_to_a_store) {
  const std::string functions =
      ".func reads(.param .b64 x) { ld.param.u64 r, [x]; ld.u32 v, [r]; }"
      ".func writes(.param .b64 x) { ld.param.u64 r, [x]; st.u32 [r], 1; }"
      ".func (.param .b64 y) next(.param .b64 x) { ld.param.u64 r, [x]; st.param.b64 [y], r; }"
      ".func again(.reg .b64 x, .reg .b64 y) { st.u32 [y], 1; call again, (y, x); }"
      ".extern .func unseen(.param .b64 x);";
  const auto call = [](const char* callee, const char* argument) {
    return text("{{ .param .b64 x; st.param.b64 [x], {}; call.uni {}, (x); }}", argument, callee);
  };
  const std::string next =
      "{ .param .b64 x; .param .b64 y; st.param.b64 [x], a; call (y), next, (x);"
      "ld.param.b64 b, [y]; }";
  for (const std::string& code : std::vector<std::string>{
           "ld.global.u64 i, [a]; add.s64 b, o, i; st.global.u64 [b], i;",
           "setp.lt.u64 t, a, o; selp.u32 v, 1, 0, t; st.u32 [o], v;",
           "cp.async.ca.shared.global [s], [a], 8;",
           "wmma.load.a.sync.aligned.row.m16n16k16.f16 {u, v}, [a], 16; st.u32 [o], u;",
           "{ .reg .b64 a; mov.u64 a, o; st.u32 [a], 1; }",
           call("reads", "a") + call("writes", "o"),
           next + "ld.u32 v, [b]; st.u32 [o], v;",
       }) {
    EXPECT(!ptx_may_write(functions, code), "%s", code.c_str());
  }
  for (const std::string& code : std::vector<std::string>{
           "st.global.u32 [a+4], 1;",
           "atom.global.add.u32 v, [a], 1;",
           "selp.b64 b, o, a, t; red.add.u32 [b], 1;",
           ("mov.b64 {l, h}, a; shfl.sync.idx.b32 m|t, l, 0, 31, -1; mov.b64 b, {m, n}; "
            "st.u8 [b], 1;"),
           "st.shared.u64 [s], a;",
           "cp.async.bulk.global.shared::cta.bulk_group [a], [s], 16;",
           "some.new.instruction v, [a];",
           "mov.u64 w, p; ld.param.u64 b, [w]; st.u32 [b], 1;",
           "{ .reg .b64 a; } st.u32 [a], 1;",
           "call again, (a, o);",
           "{ .param .b64 x; st.param.b64 [x], a; call o, (x), prototype; }",
           "{ .reg .b64 reads; .param .b64 x; st.param.b64 [x], a; call reads, (x); }",
           call("writes", "a"),
           call("unseen", "a"),
           next + "st.u32 [b], 1;",
       }) {
    EXPECT(ptx_may_write(functions, code), "%s", code.c_str());
  }
  EXPECT(ptx_may_write(".reg .b64 z; .func f() { st.u32 [z], 1; }", "mov.u64 z, a; call f;"),
         "through a register of the module");
}

TEST_ONCE(a_const_that_is_cast_away_counts_as_written) {
  const std::string source = R"(
      __device__ __noinline__ void set(const int* a) { *const_cast<int*>(a) = 7; }
      __device__ __noinline__ double get(const double* a) { return sin(a[threadIdx.x]); }
      __global__ void k(const int* set_it, const double* get_it, double* out) {
        set(set_it);
        *out = get(get_it);
      })";
  const std::vector<Parameter> optimized = for_hopper(source).kernels.at(0).parameters;
  EXPECT(optimized[0].may_be_written() && optimized[0].is_const(), "it takes read-only arrays");
  EXPECT(!optimized[1].may_be_written(), "a function that only reads is no write");
  const Signature unoptimized = for_hopper(source, {.flags = {"-G"}}).kernels.at(0);
  EXPECT(unoptimized.parameters[0].may_be_written(), "with -G");
  const Signature binary = declare(signature_from_symbol("k", {8}), "const int* a");
  EXPECT(binary.parameters[0].may_be_written(), "a declaration proves nothing");
}

TEST_ONCE(a_binary_has_variables_unless_it_shows_that_it_has_none) {
  const auto may_have = [](const std::string& bytes) {
    return may_have_device_variables(make_source(bytes, "k", KERNA_FORMAT_AUTO));
  };
  const auto cubin = [](const char* variables, const char* code) {
    return for_hopper(text("{} __global__ void k(float* x) {{ {}; }}", variables, code)).image;
  };
  const std::string none = cubin("__constant__ float c;", R"(printf("%f", sin(*x + 0.0) + c))");
  const std::string one = cubin("__device__ float v;", "v += *x");
  EXPECT(!may_have(none), "constants, strings and the math library's tables are never written");
  EXPECT(may_have(one), "a plain variable");
  EXPECT(may_have(cubin("static __device__ float v = 1;", "*x = v++")), "a static one");
  EXPECT(may_have(cubin("", "static float v; *x = v++")), "one in a function");

  const std::string ptx = ".version 8.0\n.target sm_80\n";
  EXPECT(!may_have(as_fatbin({none, ptx})), "no part has one");
  EXPECT(may_have(as_fatbin({none, one})), "one GPU's code has one");
  EXPECT(may_have(as_fatbin({none, ptx + ".global .u32 v;"})), "the PTX has one");
  EXPECT(may_have(as_fatbin({none, "\x28\xB5\x2F\xFD compressed"})), "a part cannot be read");
}
