#include "compile/source/include_directives.hpp"

#include <algorithm>

#include "compile/source/tokens.hpp"

namespace kerna::compile {
namespace {

// Takes the token where the header's name should start.
void add_directive(IncludeDirectives& directives, std::string_view text, const Token& token) {
  if (token.starts_line) return;
  directives.has_computed |= token.is_name();
  if (token != "<" && !token.text.starts_with('"')) return;
  const std::string_view rest =
      text.substr(static_cast<size_t>(token.text.data() - text.data()) + 1, 4096);
  const size_t end = rest.find_first_of(token == "<" ? ">\n" : "\"\n");
  if (end != std::string_view::npos && end != 0 && rest[end] != '\n') {
    directives.headers.push_back({rest.substr(0, end), token != "<"});
  }
}

}  // namespace

// Searches rather than tokenizes, since CUB alone brings in megabytes.
IncludeDirectives find_include_directives(std::string_view text) {
  constexpr size_t longest_directive = 8192;
  IncludeDirectives directives;
  for (size_t at = text.find('#'); at != text.npos; at = text.find('#', at + 1)) {
    const size_t before = at == 0 ? text.npos : text.find_last_not_of(" \t", at - 1);
    const bool may_start_line = before == text.npos || text[before] == '\n' ||
                                text[before] == '\r' || text.substr(0, before + 1).ends_with("*/");
    if (!may_start_line) continue;
    Tokenizer tokenizer(text.substr(at, longest_directive));
    tokenizer.next();
    const Token directive = tokenizer.next();
    if (is_one_of(directive.text, {"include", "include_next", "import"})) {
      directives.has_next |= directive == "include_next";
      add_directive(directives, text, tokenizer.next());
    }
  }
  constexpr std::string_view test = "__has_include";
  for (size_t at = text.find(test); at != text.npos; at = text.find(test, at + 1)) {
    Tokenizer tokenizer(text.substr(at, longest_directive));
    tokenizer.next();
    if (tokenizer.next() == "(") add_directive(directives, text, tokenizer.next());
  }
  std::ranges::sort(directives.headers, {},
                    [](const IncludeDirective& header) { return header.name.data(); });
  return directives;
}

std::string rename_headers(
    std::string_view text, const IncludeDirectives& directives,
    const std::function<std::optional<std::string>(const IncludeDirective&)>& rename) {
  std::string renamed;
  const char* copied = text.data();
  for (const IncludeDirective& header : directives.headers) {
    if (header.name.data() <= copied) continue;
    const std::optional<std::string> name = rename(header);
    if (!name) continue;
    renamed.append(copied, header.name.data() - 1).append(1, '"').append(*name).append(1, '"');
    copied = header.name.end() + 1;
  }
  return renamed.append(copied, text.end());
}

bool may_lead_to_files(const std::string& flag) {
  const std::string spaced = std::string(1, ' ').append(flag);
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"-I", " -i", "=-i", "-include", "-optf",
                                              "options-file"},
      [&](std::string_view sign) { return spaced.find(sign) != std::string::npos; });
}

}  // namespace kerna::compile
