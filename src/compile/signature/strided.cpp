#include "compile/signature/strided.hpp"

#include <algorithm>
#include <optional>

#include "compile/source/tokens.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

// Takes what stands between the square brackets.
std::optional<uint32_t> strided_ndim(Tokens inside) {
  if (inside.size() == 2 && inside[0] == "(" && inside[1] == ")") return 0;
  if (inside.size() % 2 == 0) return std::nullopt;
  for (size_t i = 0; i < inside.size(); ++i) {
    if (inside[i] != (i % 2 == 0 ? ":" : ",")) return std::nullopt;
  }
  if (inside.size() / 2 >= KERNA_MAX_DIMS) {
    fail(KERNA_ERROR_VALUE, "a strided array can have {} dimensions at most.", KERNA_MAX_DIMS);
  }
  return inside.size() / 2 + 1;
}

}  // namespace

Declared declare_strided(const Signature& known, std::string_view parameters) {
  const std::vector<Token> all = tokenize(parameters);
  StridedArrays strided;
  std::vector<std::string> expanded;
  for (const Tokens parameter : split(without_parentheses(all), ",")) {
    const auto open = std::ranges::find(parameter, "[", &Token::text);
    const bool has_brackets = open != parameter.end() && parameter.back() == "]";
    const auto ndim = has_brackets ? strided_ndim({open + 1, parameter.end() - 1}) : std::nullopt;
    expanded.push_back(ndim ? spell({parameter.begin(), open}) + "[]" : spell(parameter));
    if (!ndim) continue;
    strided[expanded.size() - 1] = *ndim;
    expanded.insert(expanded.end(), implied_by_strided(*ndim), "int64_t");
  }
  return {declare(known, strided.empty() ? std::string(parameters) : join(expanded)), strided};
}

std::string describe(const Declared& declared) {
  const std::vector<Parameter>& real = declared.signature.parameters;
  Signature shown{.name = declared.signature.name};
  for (size_t index = 0; index < real.size(); ++index) {
    Parameter& parameter = shown.parameters.emplace_back(real[index]);
    const auto entry = declared.strided.find(index);
    if (entry == declared.strided.end()) continue;
    std::erase(parameter.spelling, '*');
    const std::vector<const char*> axes(entry->second, ":");
    parameter.name += text("[{}]", axes.empty() ? "()" : join(axes));
    index += implied_by_strided(entry->second);
  }
  return describe(shown);
}

}  // namespace kerna::compile
