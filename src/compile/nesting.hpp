// How deeply a C source nests. Compilers recurse on it, and would end the process or take hours.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace kerna::compile {

constexpr size_t max_include_depth = 200;

// The most levels that a compiler will recurse to. Fails if the text is past a limit, naming the
// line, of which the first `added_lines` are not the user's. Macros are not expanded.
size_t measure_nesting(std::string_view text, std::string_view name, size_t added_lines);

// Runs a compiler with the stack that so many levels take.
void with_stack_for(size_t nesting, const std::function<void()>& compile);

}  // namespace kerna::compile
