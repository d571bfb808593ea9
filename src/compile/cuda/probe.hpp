// Asks the compiler for a kernel's types. Templates put the answers into the template arguments of
// a name, whose mangled form the compiler gives back. The module gets no code or data from this.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "compile/signature.hpp"

namespace kerna::compile {

// Goes before the user's text, where the user's macros cannot reach it.
extern const std::string_view probe_prelude;

using ProbeStrings = std::array<std::string, 2>;

// The name expressions for a kernel whose address has this type.
ProbeStrings probe_expressions(const std::string& pointer_type);

// Gives the kernel the types that the symbols of those expressions tell.
void apply_probe(Signature& kernel, const ProbeStrings& symbols);

}  // namespace kerna::compile
