#include "ptx/parse/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "support/error.hpp"

namespace kerna::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$';
}

bool shapes_blocks(char c) {
  return c == '{' || c == '}' || c == '\n' || c == '"' || c == '/' || c == '#';
}

}  // namespace

Lexer::Lexer(std::string_view text, const std::string& name, uint32_t first_line)
    : rest_(text), name_(name), line_(first_line) {
  last_.text = text.substr(0, 0);
  next_ = scan();
}

Token Lexer::take() {
  last_ = next_;
  next_ = scan();
  return last_;
}

bool Lexer::take_if(std::string_view text) {
  if (next_ != text) return false;
  take();
  return true;
}

std::string_view Lexer::take_block() {
  const Token opener = next_;
  for (size_t depth = 1; depth != 0;) {
    skip_blanks_and_comments();
    if (rest_.empty()) refuse(opener.line, "this \"{\" is never closed; the file may be truncated");
    if (rest_[0] == '{') ++depth;
    if (rest_[0] == '}') --depth;
    size_t length = rest_[0] == '"' ? string_length() : 1;
    while (depth != 0 && length < rest_.size() && !shapes_blocks(rest_[length])) ++length;
    next_ = {Token::Kind::punctuation, line_, rest_.substr(0, length)};
    rest_.remove_prefix(length);
  }
  take();
  return text_since(opener.text.data());
}

std::string_view Lexer::text_since(const char* start) const {
  return {start, std::max(start, last_.end())};
}

void Lexer::refuse(uint32_t line, const std::string& reason) const {
  fail(KERNA_ERROR_COMPILE, "{}:{}: error: {}.", name_, line, reason);
}

void Lexer::skip_blanks_and_comments() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_[0] == '\n') {
      ++line_;
    } else if (rest_[0] == '#' || rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());  // "#" starts a preprocessor's line mark.
    } else if (rest_.starts_with("/*")) {
      const size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) refuse(line_, "this comment is never closed");
      length = end + 2;
      line_ += static_cast<uint32_t>(std::ranges::count(rest_.substr(0, length), '\n'));
    } else if (static_cast<unsigned char>(rest_[0]) > ' ') {
      return;
    }
    rest_.remove_prefix(length);
  }
}

size_t Lexer::word_length() const {
  size_t length = 1;
  while (length < rest_.size()) {
    if (is_word_character(rest_[length])) {
      ++length;
    } else if (rest_[0] == '.' && rest_.substr(length).starts_with("::")) {
      length += 2;  // .shared::cta
    } else {
      break;
    }
  }
  return length;
}

size_t Lexer::number_length() const {
  // In 0f3F80000E+1 the E is a digit, not an exponent.
  const bool is_decimal = rest_.size() < 2 || rest_[0] != '0' || !is_word_character(rest_[1]) ||
                          is_digit(rest_[1]) || rest_[1] == 'e';
  size_t length = 1;
  for (; length < rest_.size(); ++length) {
    const char c = rest_[length];
    const bool is_exponent_sign = is_decimal && (c == '+' || c == '-') &&
                                  (rest_[length - 1] == 'e' || rest_[length - 1] == 'E');
    if (!is_word_character(c) && c != '.' && !is_exponent_sign) break;
  }
  return length;
}

// PTX has no escapes: a Windows folder in a .file may end in a backslash.
size_t Lexer::string_length() const {
  const size_t end = rest_.find_first_of("\"\n", 1);
  if (end == std::string_view::npos) return rest_.size();
  return rest_[end] == '"' ? end + 1 : end;
}

Token Lexer::scan() {
  skip_blanks_and_comments();
  if (rest_.empty()) return {Token::Kind::end, line_, rest_};
  const char first = rest_[0];
  const bool word_follows = rest_.size() > 1 && is_word_character(rest_[1]);
  Token token{Token::Kind::punctuation, line_};
  size_t length = 1;
  if (is_digit(first)) {
    token.kind = Token::Kind::number;
    length = number_length();
  } else if (is_word_character(first) || ((first == '%' || first == '.') && word_follows)) {
    token.kind = first == '.' ? Token::Kind::dotted : Token::Kind::name;
    length = word_length();
  } else if (first == '"') {
    token.kind = Token::Kind::string;
    length = string_length();
  } else if (static_cast<unsigned char>(first) >= 0x80) {
    refuse(line_, "outside comments, PTX allows only ASCII characters");
  }
  token.text = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return token;
}

std::optional<uint64_t> integer_value(std::string_view literal) {
  if (literal.ends_with('U')) literal.remove_suffix(1);
  int base = 10;
  if (literal.size() > 1 && literal[0] == '0') {
    const char marker = static_cast<char>(literal[1] | 0x20);
    base = marker == 'x' ? 16 : marker == 'b' ? 2 : 8;
    literal.remove_prefix(base == 8 ? 1 : 2);
  }
  uint64_t value = 0;
  const char* last = literal.data() + literal.size();
  const auto [end, error] = std::from_chars(literal.data(), last, value, base);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

}  // namespace kerna::ptx
