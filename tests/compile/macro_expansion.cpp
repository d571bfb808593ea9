// Macros are measured as they expand.
#include "compile/source/macro_expansion.hpp"

#include "layers.hpp"
#include "support/text.hpp"

using namespace kerna::compile;
using kerna::text;

namespace {

// The first line, then the other with each number and the one before it.
std::string macro_chain(const char* first, const char* line, int count) {
  std::string source = text("{}\n", first);
  for (int i = 1; i <= count; ++i) source += text(fmt::runtime(line), i, i - 1) + "\n";
  return source;
}

// M{count}(x) is M0 applied 2^count times.
std::string doubling(const char* first, int count) {
  return macro_chain(first, "#define M{0}(x) M{1}(M{1}(x))", count);
}

size_t expanded_depth(const std::string& source, const Options& options = {}) {
  return find_includes(prepare_program(make_source(source, "k.cu", KERNA_FORMAT_CUDA), options), {})
      .nesting;
}

}  // namespace

TEST_ONCE(the_compiler_gets_the_stack_that_an_expansion_needs) {
  EXPECT(expanded_depth(macro_chain("#define M0 ~", "#define M{0} M{1} M{1}", 12) +
                        "int y = M12 1;") >= 4096,
         "too little");
}

TEST_ONCE(an_expansion_past_a_limit_is_refused_with_its_line) {
  EXPECT_REFUSED(expanded_depth(doubling("#define M0(x) ((((((((x))))))))", 8) + "int y = M8(1);"),
                 "ERROR_COMPILE", "k.cu: line 10, with its macros expanded",
                 "1024 levels of brackets");
  EXPECT_REFUSED(
      expanded_depth(macro_chain("#define M0 ~", "#define M{0} M{1} M{1}", 60) + "M60 1"),
      "32768 operators");
  EXPECT_REFUSED(
      expanded_depth(macro_chain("#define I(x) x", "#define M{0} I(M{1})", 2000) + "M2000"),
      "1024 levels of macros");
  EXPECT_REFUSED(expanded_depth(macro_chain("", "#define M{0} M{1}", 33000) + "M33000"),
                 "32768 macros");
  EXPECT_REFUSED(expanded_depth(doubling("#define M0(x) x x x x x x x x", 40) + "M40(;)"),
                 "tokens in one use");
  EXPECT_REFUSED(expanded_depth(doubling("#define J(x) x ## x\n#define M0(x) J(x)", 40) + "M40(a)"),
                 "joined by ##");
}

TEST_ONCE(headers_options_pasting_and_branches_do_not_hide_an_expansion) {
  const std::string folder = temp_folder();
  write_text(
      folder + "/deep.h",
      doubling("#if A\n#define M0(...) ((((((((__VA_ARGS__))))))))\n#else\n#define M0(x) x\n#endif",
               8));
  EXPECT_REFUSED(expanded_depth("#include <deep.h>\nint y = CALL(8)(1);",
                                {.include_dirs = {folder}, .defines = {"CALL(n)=M##n"}}),
                 "k.cu: line 2", "levels of brackets");
}

TEST_ONCE(macros_that_are_unused_flat_or_recursive_are_shallow) {
  for (const std::string& source : {
           doubling("#define M0(x) (x)", 40),
           doubling("#define M0(x) (x)", 40) + "#define NAME(x) #x\nNAME(M40(1))",
           doubling("#define M0(x) (x)", 40) + "#undef M40\nM40(1)",
           macro_chain("#define M0 y = (y + 1) * 2;", "#define M{0} M{1} M{1}", 14) +
               "void f() { M14 }",
           macro_chain("#define M0 -1,", "#define M{0} M{1} M{1}", 16) + "int t[] = { M16 };",
           std::string("#define a (b)\n#define b (a)\n#define f(x) f(f(x))\nf(f(a)) f"),
           std::string("#define\n#define F(\n#define G(x) x ## ## #\n#include\nG(1) G(,) F(("),
       }) {
    in_case("%s", source.substr(source.size() - 40).c_str());
    EXPECT(expanded_depth(source) < 30, "it measures as deep");
  }
}
