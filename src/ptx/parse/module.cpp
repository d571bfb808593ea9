#include "ptx/parse/module.hpp"

#include <algorithm>

namespace kerna::ptx {

bool has(const Modifiers& modifiers, std::string_view modifier) {
  return std::ranges::find(modifiers, modifier) != modifiers.end();
}

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

uint32_t type_bytes(std::string_view modifier) {
  if (modifier == ".bf16") return 2;
  if (modifier == ".f16x2" || modifier == ".bf16x2") return 4;
  if (modifier.size() < 3 || std::string_view("bsuf").find(modifier[1]) == std::string_view::npos) {
    return 0;
  }
  uint32_t bytes = 1;
  for (const std::string_view bits : {"8", "16", "32", "64", "128"}) {
    if (modifier.substr(2) == bits) return bytes;
    bytes *= 2;
  }
  return 0;
}

uint64_t Variable::bytes() const {
  uint64_t total = type_bytes(type);
  total *= has(modifiers, ".v2") ? 2 : has(modifiers, ".v4") ? 4 : has(modifiers, ".v8") ? 8 : 1;
  for (const uint64_t extent : dimensions) {
    if (__builtin_mul_overflow(total, extent, &total)) return 0;
  }
  return total;
}

}  // namespace kerna::ptx
