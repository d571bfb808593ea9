// How deeply a C source nests. Compilers recurse on it, and would end the process or take hours.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "compile/source/tokens.hpp"

namespace kerna::compile {

constexpr size_t max_include_depth = 200;

// Where a measure passed its limit.
struct NestingExcess {
  const char* what;
  size_t limit;
};

// Takes a text's tokens in turn. What they point to must last as long as it does.
class NestingMeter {
 public:
  NestingMeter();
  ~NestingMeter();

  std::optional<NestingExcess> take(const Token& token);
  size_t deepest() const;

 private:
  class Measures;
  std::unique_ptr<Measures> measures_;
};

[[noreturn]] void refuse_nesting(std::string_view name, const std::string& place,
                                 const NestingExcess& excess);

// The most levels that a compiler will recurse to. Fails if the text is past a limit, naming the
// line, of which the first `added_lines` are not the user's. Macros are not expanded.
size_t measure_nesting(std::string_view text, std::string_view name, size_t added_lines);

// Runs a compiler with the stack that so many levels take.
void with_stack_for(size_t nesting, const std::function<void()>& compile);

}  // namespace kerna::compile
