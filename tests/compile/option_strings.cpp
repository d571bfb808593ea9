#include "compile/source/option_strings.hpp"

#include "layers.hpp"
#include "support/text.hpp"

using namespace kerna::compile;

namespace {

// As in "[flag] D[NAME=value]".
std::string parsed(const std::vector<std::string>& strings) {
  constexpr const char* letters[] = {"", "I", "D", "U", "include"};
  std::vector<std::string> shown;
  for (const auto& [kind, value] : parse_options(strings)) {
    shown.push_back(kerna::text("{}[{}]", letters[static_cast<size_t>(kind)], value));
  }
  return kerna::join(shown, " ");
}

}  // namespace

TEST_ONCE(a_string_may_hold_many_options) {
  EXPECT_TEXT(parsed({"-cl-mad-enable -DA=7"}), "[-cl-mad-enable] D[A=7]");
  EXPECT_TEXT(parsed({"-DA=1 -w -I. -D B -U C\n\t--std c++17 "}),
              "D[A=1] [-w] I[.] D[B] U[C] [--std] [c++17]");
  EXPECT_TEXT(parsed({"-DOP=+ -DOPEN=( -DEMPTY= -g"}), "D[OP=+] D[OPEN=(] D[EMPTY=] [-g]");
  EXPECT_TEXT(parsed({"-w -D", "A=1 -DB", "", "-I", "-odd"}), "[-w] D[A=1] D[B] I[-odd]");
  EXPECT_REFUSED(parsed({"-DA=1 -I"}), "ERROR_VALUE", "-I lacks its value");
}

TEST_ONCE(a_value_may_have_spaces) {
  for (const std::string value : {"unsigned  int", "a - b", "a -1", "a -b", "(a -size) * 2"}) {
    EXPECT_TEXT(parsed({"-DX=" + value}), "D[X=" + value + "]");
    EXPECT_TEXT(parsed({"-D", "X=" + value}), "D[X=" + value + "]");
    EXPECT_TEXT(parsed({"-DX=" + value + " -DY -w"}), "D[X=" + value + "] D[Y] [-w]");
  }
  EXPECT_TEXT(parsed({"-I/o'neil/my files -DY"}), "I[/o'neil/my files] D[Y]");
  const std::string folder = kerna::text("{}/old -backup \"1\"", temp_folder());
  write_text(folder + "/a.h", "");
  EXPECT_TEXT(parsed({"-I" + folder}), "I[" + folder + "]");
}

TEST_ONCE(quotes_are_a_shells_unless_the_string_is_one_define) {
  EXPECT_TEXT(parsed({R"(-I "/a b" -I'/c -d' -DT="unsigned int" "-DU=a -DV" -DS=\"x\" -DQ='"y"')"}),
              R"(I[/a b] I[/c -d] D[T=unsigned int] D[U=a -DV] D[S="x"] D[Q="y"])");
  EXPECT_TEXT(parsed({"-I", R"("/a b")", R"(-D "X=1 + 2")", R"( -DX="1 + 2")"}),
              "I[/a b] D[X=1 + 2] D[X=1 + 2]");
  EXPECT_TEXT(parsed({R"(-DS="a -DB\n")", "-DC='c'"}), R"(D[S="a -DB\n"] D[C='c'])");
}

TEST_ONCE(flags_come_back_from_their_command_line) {
  EXPECT_TEXT(parsed({command_line_of({"-w", "--ptxas-options=-v -O3", R"(-x='\")"})}),
              R"([-w] [--ptxas-options=-v -O3] [-x='\"])");
}
