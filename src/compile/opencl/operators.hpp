// C's binary operators and integer literals, for the preprocessor and the reader alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kerna::compile::opencl {

// From 1 for "||" to 10 for "*"; 0 if it is no binary operator.
int precedence(std::string_view word);

// Nothing where C gives no result.
std::optional<int64_t> fold(std::string_view operation, int64_t a, int64_t b);

std::optional<int64_t> integer_literal(std::string_view word);

}  // namespace kerna::compile::opencl
