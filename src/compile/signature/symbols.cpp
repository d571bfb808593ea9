#include "compile/signature/symbols.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace kerna::compile {
namespace {

// The index of the bracket that the last character closes.
size_t opening_of_last(std::string_view text, char open) {
  size_t depth = 0;
  for (size_t i = text.size(); i-- > 0;) {
    if (text[i] == text.back()) ++depth;
    if (text[i] == open && --depth == 0) return i;
  }
  return std::string_view::npos;
}

}  // namespace

Demangled demangle(const std::string& symbol) {
  // In relocatable code, a static function's symbol follows the name of its file.
  const size_t own = symbol.starts_with("__nv_static_") ? symbol.find("__Z") : std::string::npos;
  if (own != std::string::npos) return demangle(symbol.substr(own + 1));
  if (!symbol.starts_with("_Z")) return {symbol};
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!plain) return {symbol};
  std::string name = plain.get();
  replace_all(name, "(anonymous namespace)::", "");
  if (name.starts_with("void ")) name.erase(0, 5);
  // The compiler puts what is static in a namespace of its own making.
  if (name.starts_with("_INTERNAL_") && name.find("::") != std::string::npos) {
    name.erase(0, name.find("::") + 2);
  }
  const size_t open = name.ends_with(')') ? opening_of_last(name, '(') : std::string::npos;
  if (open == std::string::npos) return {name};
  return {name.substr(0, open), name.substr(open + 1, name.size() - open - 2)};
}

std::string_view without_template_arguments(std::string_view name) {
  return name.substr(0, name.find('<'));
}

void apply_symbol(Signature& kernel) {
  const Demangled demangled = demangle(kernel.symbol);
  kernel.name = demangled.name;
  if (!demangled.parameters) return;
  const auto declarations = parse_parameters(tokenize(*demangled.parameters));
  if (!declarations || declarations->size() != kernel.parameters.size()) return;
  for (size_t i = 0; i < declarations->size(); ++i) {
    const Declaration& declaration = (*declarations)[i];
    const Parameter typed =
        make_parameter(declaration, builtin_type(declaration.base, Dialect::cuda));
    Parameter& parameter = kernel.parameters[i];
    if (typed.bytes == 0 || typed.bytes == parameter.bytes) parameter = refine(parameter, typed);
  }
}

}  // namespace kerna::compile
