#include "compile/cuda/member_names.hpp"

#include <algorithm>

#include "compile/source/tokens.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr std::string_view cpp_keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default defined delete do double dynamic_cast else enum explicit"
    " export extern false float for friend goto if inline int long mutable namespace new noexcept"
    " not not_eq nullptr operator or or_eq private protected public register reinterpret_cast"
    " requires return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof union unsigned using virtual"
    " void volatile wchar_t while xor xor_eq ";

bool can_name_member(const Token& token) {
  const std::string_view word = token.text;
  const bool is_reserved = word.starts_with("__") ||
                           (word.size() > 1 && word[0] == '_' && word[1] >= 'A' && word[1] <= 'Z');
  return token.is_name() && !is_reserved &&
         std::ranges::all_of(word, [](unsigned char c) { return c < 0x80; }) &&
         cpp_keywords.find(text(" {} ", word)) == std::string_view::npos;
}

void add_member_names(std::string_view source, std::vector<std::string>& names) {
  const std::vector<Token> all = tokenize(source);
  const Tokens tokens = all;
  std::vector<bool> scopes{false};  // whether each open brace is a struct's
  bool announces_struct = false;
  for (size_t i = 0; i + 1 < tokens.size() && names.size() < max_member_names; ++i) {
    const std::string_view word = tokens[i].text;
    if (tokens[i].starts_directive()) {
      i = last_on_line(tokens, i);
    } else if (word == "(" || word == "[") {
      i = closing_bracket(tokens, i);
    } else if (word == "template" && tokens[i + 1] == "<") {
      i = closing_bracket(tokens, i + 1);
    } else if (is_one_of(word, {"struct", "class", "union"})) {
      announces_struct = true;
    } else if (is_one_of(word, {"{", "}", ";"})) {
      if (word == "{") scopes.push_back(announces_struct);
      if (word == "}" && scopes.size() > 1) scopes.pop_back();
      announces_struct = false;
    } else if (scopes.back() &&
               is_one_of(tokens[i + 1].text,
                         {";", ",", "[", "=", "{", "__attribute__", "alignas", "__align__"}) &&
               can_name_member(tokens[i]) && std::ranges::find(names, word) == names.end()) {
      names.emplace_back(word);
    }
  }
}

}  // namespace

std::vector<std::string> find_member_names(std::string_view program,
                                           const std::vector<Header>& headers) {
  std::vector<std::string> names;
  add_member_names(program, names);
  for (const Header& header : headers) add_member_names(header.text, names);
  if (names.empty()) return names;
  for (const char* lane : {"x", "y", "z", "w"}) {  // of CUDA's vectors
    if (std::ranges::find(names, lane) == names.end()) names.emplace_back(lane);
  }
  return names;
}

}  // namespace kerna::compile
