// Splits PTX into tokens, one at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kerna::ptx {

struct Token {
  enum class Kind : uint8_t { end, name, dotted, number, string, punctuation };

  Kind kind = Kind::end;
  uint32_t line = 0;
  std::string_view text;

  bool operator==(std::string_view other) const { return text == other; }
  const char* end() const { return text.data() + text.size(); }
};

class Lexer {
 public:
  // `name` is for messages, and must outlive the lexer.
  Lexer(std::string_view text, const std::string& name, uint32_t first_line = 1);

  const Token& peek() const { return next_; }
  Token take();
  bool take_if(std::string_view text);

  // Takes the "{" that is next and all up to its match, without making tokens of it.
  std::string_view take_block();

  // The token taken last.
  const Token& last() const { return last_; }

  // The text from `start` to the end of the token taken last.
  std::string_view text_since(const char* start) const;

  [[noreturn]] void refuse(uint32_t line, const std::string& reason) const;

 private:
  void skip_blanks_and_comments();
  Token scan();
  size_t word_length() const;
  size_t number_length() const;
  size_t string_length() const;

  std::string_view rest_;
  const std::string& name_;
  uint32_t line_;
  Token last_;
  Token next_;
};

// The value of a decimal, hexadecimal, octal or binary literal.
std::optional<uint64_t> integer_value(std::string_view literal);

}  // namespace kerna::ptx
