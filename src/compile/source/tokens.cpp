#include "compile/source/tokens.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kerna::compile {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// A literal that is never closed, as in "#error don't", ends with its line.
size_t literal_length(std::string_view text) {
  size_t end = 1;
  for (; end < text.size() && text[end] != '\n'; ++end) {
    if (text[end] == text[0]) return end + 1;
    if (text[end] == '\\') ++end;
  }
  return std::min(end, text.size());
}

size_t raw_literal_length(std::string_view text) {
  const size_t open = text.substr(0, 20).find('(');
  if (open == std::string_view::npos) return 1;
  const std::string close = kerna::text("){}\"", text.substr(2, open - 2));
  const size_t end = text.find(close, open);
  return end == std::string_view::npos ? text.size() : end + close.size();
}

// A backslash at the end of a line carries the comment on to the next.
size_t line_comment_length(std::string_view text) {
  size_t end = text.find('\n');
  while (end != text.npos && text[text.find_last_not_of(" \t\r", end - 1)] == '\\') {
    end = text.find('\n', end + 1);
  }
  return end;
}

}  // namespace

bool Token::is_name() const {
  return !text.empty() && is_word_character(text[0]) && !is_digit(text[0]) && text.back() != '"';
}

bool Token::is_literal() const {
  return text.starts_with('"') || text.starts_with('\'') || text.starts_with("R\"");
}

void Tokenizer::skip_blanks_and_comments() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_[0] == '\n') {
      at_line_start_ = true;
    } else if (rest_.starts_with("\\\n")) {
      length = 2;
    } else if (rest_.starts_with("\\\r\n")) {
      length = 3;
    } else if (rest_.starts_with("//")) {
      length = line_comment_length(rest_);
    } else if (rest_.starts_with("/*")) {
      length = std::min(rest_.find("*/", 2), rest_.size()) + 2;
    } else if (static_cast<unsigned char>(rest_[0]) > ' ') {
      return;
    }
    rest_.remove_prefix(std::min(length, rest_.size()));
  }
}

size_t Tokenizer::token_length() const {
  if (rest_.empty()) return 0;
  if (rest_.starts_with("R\"")) return raw_literal_length(rest_);
  if (rest_[0] == '"' || rest_[0] == '\'') return literal_length(rest_);
  if (rest_.starts_with("::") || rest_.starts_with("##")) return 2;
  if (!is_word_character(rest_[0])) return 1;
  const bool is_number = is_digit(rest_[0]);
  const auto end = std::find_if_not(rest_.begin(), rest_.end(), [&](char c) {
    return is_word_character(c) || (is_number && (c == '.' || c == '\''));
  });
  return static_cast<size_t>(end - rest_.begin());
}

Token Tokenizer::next() {
  skip_blanks_and_comments();
  const Token token{rest_.substr(0, token_length()), at_line_start_};
  rest_.remove_prefix(token.text.size());
  at_line_start_ = false;
  return token;
}

std::vector<Token> tokenize(std::string_view text) {
  std::vector<Token> tokens;
  Tokenizer tokenizer(text);
  for (Token token = tokenizer.next(); !token.text.empty(); token = tokenizer.next()) {
    tokens.push_back(token);
  }
  return tokens;
}

size_t closing_bracket(Tokens tokens, size_t open) {
  constexpr std::string_view openers = "([{<";
  constexpr std::string_view closers = ")]}>";
  const std::string_view closer = closers.substr(openers.find(tokens[open].text), 1);
  size_t depth = 0;
  for (size_t i = open; i < tokens.size(); ++i) {
    if (closer == ">" && tokens[i] == "(") {
      i = closing_bracket(tokens, i);  // It may hold a comparison.
    } else if (tokens[i] == tokens[open].text) {
      ++depth;
    } else if (tokens[i] == closer && --depth == 0) {
      return i;
    }
  }
  return tokens.size();
}

std::vector<Tokens> split(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  size_t start = 0;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i] == separator) {
      parts.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    } else if (is_one_of(tokens[i].text, {"(", "[", "{", "<"})) {
      i = closing_bracket(tokens, i);
    }
  }
  if (!tokens.empty()) parts.push_back(tokens.subspan(start));
  return parts;
}

std::string spell(Tokens tokens) {
  std::string spelled;
  for (const Token& token : tokens) {
    if (!spelled.empty() && (spelled.back() == ',' || (is_word_character(spelled.back()) &&
                                                       is_word_character(token.text[0])))) {
      spelled += ' ';
    }
    spelled += token.text;
  }
  return spelled;
}

std::string place_of(const char* place, std::string_view text, size_t added_lines) {
  const auto line = static_cast<size_t>(std::count(text.data(), place, '\n')) + 1;
  return line > added_lines ? kerna::text("line {}", line - added_lines) : "a define";
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string replaced;
  size_t start = 0;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, start)) {
    replaced.append(text, start, at - start).append(to);
    start = at + from.size();
  }
  if (start != 0) text = std::move(replaced.append(text, start));
}

size_t last_on_line(Tokens tokens, size_t at) {
  while (at + 1 < tokens.size() && !tokens[at + 1].starts_line) ++at;
  return at;
}

Tokens without_parentheses(Tokens tokens) {
  const bool is_enclosed =
      !tokens.empty() && tokens[0] == "(" && closing_bracket(tokens, 0) == tokens.size() - 1;
  return is_enclosed ? tokens.subspan(1, tokens.size() - 2) : tokens;
}

}  // namespace kerna::compile
