// What a mangled C++ name says.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/signature/signature.hpp"
#include "compile/signature/types.hpp"

namespace kerna::compile {

struct Demangled {
  std::string name;                       // "ns::scale<float>"; the symbol itself if not mangled
  std::optional<std::string> parameters;  // "float const*, int"
};

Demangled demangle(const std::string& symbol);

// "ns::scale" for "ns::scale<float>".
std::string_view without_template_arguments(std::string_view name);

// Sets the kernel's name, and whatever types its symbol tells.
void apply_symbol(Signature& kernel);

}  // namespace kerna::compile
