// A few lines of macros can expand to an expression of any depth. To measure that before a compiler
// meets it, this expands the user's macros as the preprocessor would. It cannot tell which branch
// of an #if holds, so it reads them all, and of two definitions of a macro it keeps the longer.
#pragma once

#include <cstddef>

#include "compile/source/dependencies.hpp"

namespace kerna::compile {

// As measure_nesting(), for the program and its headers with their macros expanded.
size_t measure_expansion(const ProgramText& program, const std::vector<Header>& headers);

}  // namespace kerna::compile
