// Long programs of ordinary kinds are not taken for deep ones. tests/cli has those that are deep.
#include "compile/source/nesting.hpp"

#include <array>

#include "layers.hpp"

using namespace kerna::compile;

namespace {

// With a number in place of each @, and the number before it in place of each ^.
std::string repeated(std::string_view part, size_t count) {
  std::string whole;
  for (size_t i = 1; i <= count; ++i) {
    for (const char c : part) {
      whole += c == '@' ? std::to_string(i) : c == '^' ? std::to_string(i - 1) : std::string(1, c);
    }
  }
  return whole;
}

}  // namespace

TEST_ONCE(what_is_long_but_flat_is_shallow) {
  const std::array<std::array<const char*, 3>, 14> programs{{
      {"float table[] = {", "-1.5f, 1 << 2, a < b,", "};"},
      {"void f() { float table[][2] = {{", "1, 2,", "}}; }"},
      {"void f() { g((float[]){", "1, 2,", "}); }"},
      {"enum Name {", "name@,", "};"},
      {"void f() {", "x = a + b * c;", "}"},
      {"void f() {", "if (x) { y = 1; } else y = 2;", "}"},
      {"void f() { switch (x) {", "case @:", "} }"},
      {"", "void f@(int* a) { }", ""},
      {"", "INSTANTIATE(@, -1)\n", ""},
      {"", "#define M@ (-1)\n", ""},
      {"", "#if A\nvoid f@() {\n#else\nvoid g@() {\n#endif\n}\n", ""},
      {"", "struct A@ { typedef typename B::type type; }; using U@ = int;", ""},
      {"", "template <class T> void f@() { S^ s; } struct S@ { int x; };", ""},
      {"", "// ((( else\n const char* s@ = \"{{{\";", ""},
  }};
  for (const auto& [start, part, end] : programs) {
    in_case("%s", part);
    const size_t depth = measure_nesting(start + repeated(part, 33'000) + end, "long.cu", 0);
    EXPECT(depth < 10, "it measures %zu", depth);
  }
  const std::string closed_by_macro = "#define END }\n" + repeated("void f@() { END\n", 3000);
  EXPECT_TEXT(failure_of([&] { measure_nesting(closed_by_macro, "long.cu", 0); }), "no error");
}
