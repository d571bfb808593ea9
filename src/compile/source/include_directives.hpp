// The headers that a text names, whatever condition they stand under.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerna::compile {

struct IncludeDirective {
  std::string_view name;  // within the text, between its quotes or angle brackets
  bool is_quoted;
};

struct IncludeDirectives {
  std::vector<IncludeDirective> headers;  // in the text's order
  bool has_computed = false;              // "#include MACRO"
  bool has_next = false;                  // "#include_next"
};

IncludeDirectives find_include_directives(std::string_view text);

// The text, with each header that `rename` has another name for under that name, in quotes.
std::string rename_headers(
    std::string_view text, const IncludeDirectives& directives,
    const std::function<std::optional<std::string>(const IncludeDirective&)>& rename);

// Such as "-isystem", "-Xcompiler=-Ifolder" or "--options-file".
bool may_lead_to_files(const std::string& flag);

}  // namespace kerna::compile
