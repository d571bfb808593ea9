// The names that the members of a program's structs seem to have. The compiler is then asked which
// of them each struct has, so a name too many costs only time, and one too few only a check.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/source/dependencies.hpp"

namespace kerna::compile {

constexpr size_t max_member_names = 512;

// Empty if the text defines no struct.
std::vector<std::string> find_member_names(std::string_view program,
                                           const std::vector<Header>& headers);

}  // namespace kerna::compile
