// The time that translating PTX takes: as the PTX grows, and beside the compile that follows.
#include <cstdlib>

#include "emulator/program_source.hpp"
#include "harness.hpp"
#include "ptx/translate.hpp"
#include "raw_opencl.hpp"

namespace bench {
namespace {

namespace ptx = kerna::ptx;

// Each # becomes the stage's number.
constexpr std::string_view kArithmetic = R"(
  ld.global.f32 %f#, [%address+#00];
  fma.rn.f32 %sum, %f#, %f#, %sum;
  setp.gt.f32 %p#, %sum, 0f42000000;
  @%p# bra skip#;
  st.global.f32 [%address+#00], %sum;
skip#:)";
constexpr std::string_view kBarrier = R"(
  st.shared.f32 [%cell], %sum;
  bar.sync 0;
  ld.shared.f32 %sum, [cells];
  shfl.sync.bfly.b32 %sum, %sum, 1, 31, -1;)";

std::string kernel_of(int stages, bool has_barriers) {
  std::string text = R"(.version 8.0
.target sm_75
.address_size 64
.visible .entry stages(.param .u64 data) {
  .shared .align 4 .b8 cells[4096];
  .reg .f32 %sum, %f<99999>; .reg .pred %p<99999>; .reg .u64 %address; .reg .u32 %t, %cell;
  ld.param.u64 %address, [data];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %address, %t, 4, %address;
  mov.u32 %cell, cells;
  mad.lo.u32 %cell, %t, 4, %cell;
  mov.f32 %sum, 0f00000000;)";
  for (int stage = 1; stage <= stages; ++stage) {
    for (const char c : kArithmetic) text += c == '#' ? std::to_string(stage) : std::string(1, c);
    if (has_barriers) text += kBarrier;
  }
  return text + "\n  ret;\n}\n";
}

std::string translate(const std::string& text) {
  const ptx::ModuleIndex module(text, "stages.ptx");
  return kerna::opencl::program_source(ptx::translate(module, "stages", {}).code, ptx::Form::block);
}

void growth(const Suite& suite, bool has_barriers) {
  constexpr int kStages = 100, kFactor = 16;
  const std::string small = kernel_of(kStages, has_barriers);
  const std::string large = kernel_of(kStages * kFactor, has_barriers);
  const auto many_small = [&] { return kFactor * seconds_for([&] { translate(small); }, kFactor); };
  suite.compare({.contenders = {{"kerna", [&] { return seconds_for([&] { translate(large); }); }},
                                {"in 16 kernels", many_small}},
                 .targets = {{"in 16 kernels", 1.5}},
                 .note = "1 would be linear, and 16 quadratic"});
}

void beside_compile(const Suite& suite, bool has_barriers) {
  const kerna::Context context(kerna::device());
  if (!context.device().info().is_cpu) throw Skipped{"it is measured on a CPU"};
  const OpenCl driver(context);
  const std::string text = kernel_of(16, has_barriers), source = translate(text);
  const auto compile = [&] { driver.compile_kernel(source, ptx::Translation::kernel_name, "-w"); };
  suite.compare({.contenders = {{"kerna", [&] { return seconds_for([&] { translate(text); }); }},
                                {"clBuildProgram", [&] { return seconds_for(compile); }}},
                 .targets = {{"clBuildProgram", 1}},
                 .note = "PoCL compiles further at the first launch"});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  setenv("POCL_KERNEL_CACHE", "0", 1);
  bench::Suite suite(argc, argv);
  for (const bool has_barriers : {false, true}) {
    const std::string kind = has_barriers ? "PTX with barriers" : "PTX";
    suite.run("translating a long kernel of " + kind, [&] { bench::growth(suite, has_barriers); });
    suite.run("translating " + kind, [&] { bench::beside_compile(suite, has_barriers); });
  }
  return suite.exit_status();
}
