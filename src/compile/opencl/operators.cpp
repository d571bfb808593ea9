#include "compile/opencl/operators.hpp"

#include <charconv>
#include <map>

namespace kerna::compile::opencl {

int precedence(std::string_view word) {
  static const auto& levels = *new std::map<std::string_view, int>{
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  const auto found = levels.find(word);
  return found == levels.end() ? 0 : found->second;
}

std::optional<int64_t> fold(std::string_view operation, int64_t a, int64_t b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  if (operation == "+") return x + y;
  if (operation == "-") return x - y;
  if (operation == "*") return x * y;
  if (operation == "&") return a & b;
  if (operation == "|") return a | b;
  if (operation == "^") return a ^ b;
  if (operation == "&&") return a != 0 && b != 0;
  if (operation == "||") return a != 0 || b != 0;
  if (a < 0 || b < 0) return std::nullopt;  // The rest would depend on their types.
  if (operation == "==") return a == b;
  if (operation == "!=") return a != b;
  if (operation == "<") return a < b;
  if (operation == ">") return a > b;
  if (operation == "<=") return a <= b;
  if (operation == ">=") return a >= b;
  if (operation == "<<" && b < 32) return x << y;
  if (operation == ">>" && b < 32) return a >> b;
  if (operation == "/" && b != 0) return a / b;
  if (operation == "%" && b != 0) return a % b;
  return std::nullopt;
}

std::optional<int64_t> integer_literal(std::string_view word) {
  word = word.substr(0, word.find_last_not_of("uUlL") + 1);
  const bool is_hex = word.starts_with("0x") || word.starts_with("0X");
  const int base = is_hex ? 16 : word.starts_with('0') ? 8 : 10;
  word.remove_prefix(is_hex ? 2 : 0);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value, base);
  if (error != std::errc() || end != word.end()) return std::nullopt;
  return value;
}

}  // namespace kerna::compile::opencl
