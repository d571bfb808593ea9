#include "backends/opencl/division.hpp"

#include <algorithm>

#include "compile/source/tokens.hpp"

namespace kerna::opencl {
namespace {

bool has_division_or_include(const std::string& code) {
  compile::Tokenizer tokenizer(code);
  for (auto token = tokenizer.next(); !token.text.empty(); token = tokenizer.next()) {
    if (compile::is_one_of(token.text, {"/", "%", "include", "include_next", "import"}))
      return true;
  }
  return false;
}

}  // namespace

bool may_divide(const compile::Source& source, const compile::Options& options) {
  return has_division_or_include(source.bytes) ||
         std::ranges::any_of(options.defines, has_division_or_include) ||
         std::ranges::any_of(options.flags, has_division_or_include);
}

}  // namespace kerna::opencl
