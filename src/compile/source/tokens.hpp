// Splits C, C++ and OpenCL C into tokens, closely enough to find declarations and directives.
// It never fails: judging the text is the compiler's job.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kerna::compile {

struct Token {
  std::string_view text;  // empty at the end
  bool starts_line = false;

  bool operator==(std::string_view other) const { return text == other; }
  bool is_name() const;
  bool is_literal() const;
  bool starts_directive() const { return starts_line && text == "#"; }
};

using Tokens = std::span<const Token>;

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : rest_(text) {}

  Token next();

 private:
  void skip_blanks_and_comments();
  size_t token_length() const;

  std::string_view rest_;
  bool at_line_start_ = true;
};

std::vector<Token> tokenize(std::string_view text);

// The index of the bracket that closes the "(", "[", "{" or "<" at `open`; the size if none does.
size_t closing_bracket(Tokens tokens, size_t open);

// The index of the last token on the line of the one at `at`.
size_t last_on_line(Tokens tokens, size_t at);

// What stands inside, if one pair of parentheses encloses them all.
Tokens without_parentheses(Tokens tokens);

// The parts between separators that no bracket encloses.
std::vector<Tokens> split(Tokens tokens, std::string_view separator);

// The tokens as text, spaced as people write types: "Pair<unsigned int, 4>".
std::string spell(Tokens tokens);

// "line 3", for a place within a text whose first `added_lines` come from the options.
std::string place_of(const char* place, std::string_view text, size_t added_lines);

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices);

void replace_all(std::string& text, std::string_view from, std::string_view to);

}  // namespace kerna::compile
