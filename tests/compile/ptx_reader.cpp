#include <algorithm>
#include <variant>

#include "compile/cuda/cuda_c.hpp"
#include "compile/signature/from_ptx.hpp"
#include "layers.hpp"
#include "ptx/parse/module.hpp"
#include "support/text.hpp"

using namespace kerna;
using namespace kerna::compile;
using Kind = ptx::Operand::Kind;

namespace {

const std::string head = ".version 8.0\n.target sm_80\n.address_size 64\n";

std::string kernel_with(const std::string& parameters, const std::string& body) {
  return text("{}.entry k({})\n{{\n{}\n}}\n", head, parameters, body);
}

std::string summary_of(const std::string& parameters, const std::string& body) {
  return summary(from_ptx(kernel_with(parameters, body), "k.ptx"), "k");
}

std::vector<ptx::Statement> body_of(const ptx::Function& function) {
  std::vector<ptx::Statement> body;
  ptx::read_body(function, "k.ptx",
                 [&](ptx::Statement&& next) { body.push_back(std::move(next)); });
  return body;
}

// With no help from the source.
Compiled through_ptx(const char* file, const std::vector<std::string>& flags) {
  const Compiled compiled =
      compile_cuda_c(kernel_file(file), {.flags = flags}, hopper, nvrtc_alone());
  return from_ptx(compiled.image, file);
}

}  // namespace

TEST_ONCE(the_tree_holds_what_the_text_says) {
  const std::string source = head + R"(.visible .const .align 8 .v2 .u32 table[3][0x2] = {{1, 2}};
.func (.param .b32 result) helper(.param .align 4 .b8 item[12]);
.entry k(.param .u64 .ptr.global.align 16 p) .maxntid 64, 1, 1 .pragma "nounroll"; {
  .reg .b32 %r<4>, t; /* two
  lines */
again: @!%p1 ld.global.L1::evict_last.v2.f32 {%f1, _}, [%rd1+-8];
  { shfl.sync.up.b32 %r1|%p2, %tid.x, -1, (1 << 4) + t, 0f3F80000E; }
  call.uni (result), helper, (item);
})";
  const ptx::Module module = ptx::parse(source, "k.ptx");
  EXPECT_TEXT(text("{} {} {}", module.version, module.target, module.address_bits), "8.0 sm_80 64");
  const ptx::Variable& table = module.variables.at(0);
  EXPECT_TEXT(text("{} {} {} {} {}", table.space, table.name, table.bytes(), table.alignment,
                   table.initializer),
              ".const table 48 8 {{1, 2}}");
  const ptx::Function& helper = module.functions.at(0);
  EXPECT(!helper.is_defined && !helper.is_kernel, "helper is a prototype");
  EXPECT_EQUAL(helper.results.at(0).bytes() + helper.parameters.at(0).bytes(), 16);

  const ptx::Function& kernel = module.functions.at(1);
  EXPECT_TEXT(join(kernel.parameters.at(0).modifiers), ".ptr, .global");
  EXPECT_TEXT(std::string(kernel.directives.at(0).arguments), "64, 1, 1");
  const std::vector<ptx::Statement> body = body_of(kernel);
  ASSERT(body.size() == 8, "the body has %zu statements", body.size());
  EXPECT_EQUAL(std::get<ptx::Variable>(body[0]).register_count, 4);
  EXPECT_TEXT(std::string(std::get<ptx::Label>(body[2]).name), "again");

  const auto& load = std::get<ptx::Instruction>(body[3]);
  EXPECT_TEXT(text("{} {} {} {} {}", load.line, load.is_guard_negated, load.guard, load.opcode,
                   join(load.modifiers, " ")),
              "9 true %p1 ld .global .L1::evict_last .v2 .f32");
  EXPECT(load.operands.at(0).kind == Kind::vector, "the destination is a vector");
  EXPECT_EQUAL(load.operands.at(1).parts.at(0).offset, -8);

  std::string operands;
  for (const ptx::Operand& operand : std::get<ptx::Instruction>(body[5]).operands) {
    operands += text("{}/{}/{};", operand.text, operand.kind == Kind::number, operand.parts.size());
  }
  EXPECT_TEXT(operands,
              "%r1|%p2/false/2;%tid.x/false/0;-1/true/0;(1 << 4) + t/false/1;"
              "0f3F80000E/true/0;");
  EXPECT(std::get<ptx::Instruction>(body[7]).operands.at(2).kind == Kind::list, "a list");
}

TEST_ONCE(what_is_new_to_the_reader_is_carried) {
  const std::string source = head + R"(.future 1, 2
.section .debug_new { .b8 1, 2
label: .b64 label+4 }
.entry k(.param .quux .u32 n) .newlimit 4, 4 {
  .hint fast;
  proto: .callprototype (.param .b32 _) _
      (.param .b64 _);
  .loc 1 2 3, function_name $L__info+4, inlined_at 1 5 6
  teleport.sync::far.e9m9 [a, {b, c}], d;
} .entry same_line() { ret; })";
  const ptx::Module module = ptx::parse(source, "k.ptx");
  EXPECT_EQUAL(module.directives.size(), 2);
  EXPECT_EQUAL(module.functions.size(), 2);
  const std::vector<ptx::Statement> body = body_of(module.functions[0]);
  EXPECT_EQUAL(body.size(), 5);
  EXPECT_TEXT(std::string(std::get<ptx::Instruction>(body.back()).opcode), "teleport");
}

TEST_ONCE(broken_structure_is_refused_with_its_line) {
  const std::pair<std::string, const char*> cases[] = {
      {"\n__global__ void k() {}", "k.ptx:2: error: this is not PTX"},
      {head + "/* never closed", "k.ptx:4: error: this comment"},
      {head + ".entry k()\n{\nret;\n", "k.ptx:5: error: this \"{\" is never closed"},
      {head + "\n}", "k.ptx:5: error: this \"}\""},
      {head + ".entry k(.param .u32 n {}", "k.ptx:4: error: a \")\""},
      {kernel_with("", "ld.u32 %r1, [%rd1;"), "k.ptx:6: error: a \"]\""},
      {head + ".func unused {\n // }\n .pragma \"}\"; ret }", "k.ptx:6: error: a \";\""},
      {kernel_with("", "ret"), "k.ptx:6: error: a \";\""},
      {kernel_with("", "ret\xC2\xA0;"), "k.ptx:6: error: outside comments"},
      {kernel_with("", "mov a, " + std::string(1'000'000, '(')),
       "k.ptx:6: error: operands may nest"},
  };
  for (const auto& [source, message] : cases) {
    EXPECT_WORDS(failure_of([&text = source] { from_ptx(text, "k.ptx"); }).c_str(),
                 "KERNA_ERROR_COMPILE", message);
  }
}

TEST_ONCE(blocks_may_nest_to_any_depth) {
  const std::string source =
      kernel_with("", std::string(100'000, '{') + "ret;" + std::string(100'000, '}'));
  EXPECT_EQUAL(body_of(ptx::parse(source, "k.ptx").functions.at(0)).size(), 200'001);
}

TEST_ONCE(damaged_text_is_read_or_refused_with_a_line) {
  const std::string whole = kernel_file("old.ptx").bytes;
  const std::string_view marks = "{}()[],;:.@!|+-<>\"/*%0 \n";
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = whole;
    for (int edit = 0; edit < 3; ++edit) {
      damaged[random_bits() % damaged.size()] = marks[random_bits() % marks.size()];
    }
    if (round % 2 != 0) damaged.resize(random_bits() % damaged.size());
    const std::string failure = failure_of([&] { from_ptx(damaged, "k.ptx"); });
    EXPECT(failure == "no error" || failure.starts_with("KERNA_ERROR_COMPILE: k.ptx:"), "%s",
           failure.c_str());
  }
}

TEST_ONCE(the_image_is_ascii_and_keeps_its_lines) {
  const Source source = make_source("\xEF\xBB\xBF// é\r\n.version 8.0\r\n", "", KERNA_FORMAT_AUTO);
  EXPECT_TEXT(for_cuda(source, {}, hopper).image, "// ??\n.version 8.0\n");
}

TEST_ONCE(old_ptx_gives_its_kernels_and_variables) {
  const Compiled module = for_cuda(kernel_file("old.ptx"), {}, hopper);
  EXPECT_TEXT(summary(module, "triple"), "?*, i32");
  ASSERT(module.variables.size() == 1, "%zu variables", module.variables.size());
  EXPECT(module.variables[0].name == "factor" && module.variables[0].is_constant, "factor");
}

TEST_ONCE(each_parameter_has_the_type_that_ptx_declares) {
  EXPECT_TEXT(summary_of(".param .u8 a, .param .s16 b, .param .f32 c, .param .f64 d, .param .b32 e,"
                         ".param .b64 f, .param .align 8 .b8 g[24], .param .u64 .ptr h",
                         "ret;"),
              "i8, i16, f32, f64, <4>, <8>?, {? 24}, const ?*");
}

TEST_ONCE(a_register_that_is_used_twice_proves_nothing) {
  EXPECT_TEXT(summary_of(".param .u64 n, .param .u64 p", R"(
      ld.param.u64 a, [n];  cvt.u32.u64 r, a;
      ld.param.u64 a, [p];  st.global.u32 [a], r;)"),
              "i64?, i64?");
}

TEST_ONCE(a_pointer_that_moves_on_in_place_is_still_one) {
  EXPECT_TEXT(summary_of(".param .u64 p", R"(
      ld.param.u64 a, [p];  mov.u32 t, 4;  mul.wide.u32 offset, t, 4;
      add.u64 a, a, offset;  st.global.u32 [a], t;)"),
              "?*");
}

TEST_ONCE(a_pointer_that_gets_away_is_not_called_read_only) {
  const std::string read = "ld.param.u64 a, [p]; ld.global.u32 r, [a];";
  EXPECT_TEXT(summary_of(".param .u64 p", read), "const ?*");
  for (const char* escape : {
           "st.global.u64 [table], a;",
           "call f, (a);",
           "red.global.add.u32 [a+4], 1;",
           "cp.async.bulk.global.shared::cta.bulk_group [a], [s], 16;",
           "mov.b64 {low, high}, a; mov.b64 b, {low, high}; st.u32 [b], 1;",
           "selp.b64 b, a, 0, q; st.u32 [b], 1;",
           "mov.u64 b, p; ld.param.u64 c, [b]; st.u32 [c], 1;",
           "scribble.new [a];",
       }) {
    in_case("%s", escape);
    EXPECT_TEXT(summary_of(".param .u64 p", read + escape), "?*");
  }
}

TEST_ONCE(a_pointer_has_a_float_type_only_if_every_access_agrees) {
  const auto accessed_as = [](const std::string& code) {
    const std::string kernel =
        ".entry k(.param .u64 p, .param .u64 other) { ld.param.u64 g, [p];"
        "cvta.to.global.u64 a, g; ld.param.u64 o, [other];";
    return from_ptx(head + kernel + code + "}", "k.ptx").kernels.at(0).parameters.at(0).accessed_as;
  };
  const std::string read = "ld.global.f32 f, [a];";
  for (const std::string& code : std::vector<std::string>{
           read + "st.global.f64 [o], d; prefetch.global.L2 [a+64];",
           "mad.wide.s32 b, i, 16, a; ld.global.nc.v2.f32 {f, h}, [b+8];",
           "mov.u64 b, a; again: st.f32 [b], f; add.s64 b, b, stride; bra again;",
           "atom.global.add.f32 f, [a], f; st.global.f32 [o], f;",
       }) {
    in_case("%s", code.c_str());
    EXPECT_EQUAL(accessed_as(code), KERNA_FLOAT32);
  }
  EXPECT_EQUAL(accessed_as("st.global.f64 [a], d;"), KERNA_FLOAT64);
  for (const std::string& code : std::vector<std::string>{
           "",
           "ld.global.b32 f, [a];",
           "sub.s64 b, a, base; add.s64 c, o, b; ld.global.f32 f, [c];",
           "mov.u64 b, a; mov.u64 b, o; ld.global.f32 f, [b];",
           read + "ld.global.f64 d, [a+8];",
           read + "and.b64 b, a, -8; ld.u8 r, [b];",
           read + "mov.b64 {low, high}, a; mov.b64 b, {low, high}; st.f64 [b], d;",
           read + "st.global.u64 [o], a;",
           read + "st.param.b64 [x], a; call f, (x);",
           read + "cp.async.ca.shared.global [s], [a], 8;",
       }) {
    in_case("%s", code.c_str());
    EXPECT_EQUAL(accessed_as(code), KERNA_UNKNOWN);
  }
}

TEST_ONCE(optimized_code_shows_pointers_numbers_and_textures) {
  const Compiled module = through_ptx("uses.cu", {"-arch=compute_75"});
  EXPECT_TEXT(summary(module, "strided"), "const ?*, ?*, i64");
  EXPECT_TEXT(summary(module, "scaled"), "?*, i64, f64");
  EXPECT_TEXT(summary(module, "stored"), "?*, i64?, i64?");
  EXPECT_TEXT(summary(module, "sampled"), "texture, ?*");
}

TEST_ONCE(no_compiler_setting_makes_the_reader_wrong) {
  const Compiled truth = compile_cuda_c(kernel_file("uses.cu"), {}, hopper, nvrtc_alone());
  const std::vector<std::string> written{"out", "sum", "table"};
  for (const char* architecture : {"75", "80", "90", "100", "120"}) {
    for (const char* flag : {"-G", "-lineinfo"}) {
      in_case("compute_%s %s", architecture, flag);
      Compiled module;
      const std::string failure = failure_of([&] {
        module = through_ptx("uses.cu", {text("-arch=compute_{}", architecture), flag});
      });
      if (failure.find("gpu-architecture") != std::string::npos) continue;  // An older NVRTC.
      EXPECT_TEXT(failure, "no error");
      for (const Signature& known : truth.kernels) {
        const Signature& read = find_kernel(module.kernels, known.name, "uses.ptx");
        EXPECT_EQUAL(read.parameters.size(), known.parameters.size());
        for (size_t i = 0; i < read.parameters.size(); ++i) {
          const Parameter& found = read.parameters[i];
          const Parameter& real = known.parameters[i];
          const bool is_written = std::ranges::count(written, real.name) != 0;
          EXPECT(
              (found.kind == real.kind || found.may_be_pointer) && found.bytes == real.bytes &&
                  found.access != (is_written ? Mutability::never_written : Mutability::writable),
              "%s is read as %s", describe(known).c_str(), summary(read).c_str());
        }
      }
    }
  }
}
