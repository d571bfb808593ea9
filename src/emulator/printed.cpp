#include "emulator/printed.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <cstring>

namespace kerna::ptx {
namespace {

constexpr int max_field_bytes = 1 << 20;

std::string take_text(std::string_view& calls) {
  std::string taken(calls.substr(0, calls.find('\0')));
  calls.remove_prefix(std::min(calls.size(), taken.size() + 1));
  return taken;
}

uint64_t take_number(std::string_view& calls) {
  uint64_t number = 0;
  calls.remove_prefix(calls.copy(reinterpret_cast<char*>(&number), sizeof number));
  return number;
}

template <class Value>
std::string format_field(const std::string& pattern, Value value) {
  const int length = std::snprintf(nullptr, 0, pattern.c_str(), value);
  std::string field(static_cast<size_t>(std::clamp(length, 0, max_field_bytes)), '\0');
  std::snprintf(field.data(), field.size() + 1, pattern.c_str(), value);
  return field;
}

// `options` stands between the percent sign and the letter. Reads as runtime::printing writes.
std::string format_conversion(std::string_view options, char letter, std::string_view& calls) {
  std::string pattern = "%";
  for (const char c : options) {
    if (c == '*') {
      const auto given = static_cast<int>(take_number(calls));
      given < 0 && pattern.ends_with('.') ? pattern.pop_back()
                                          : void(pattern += std::to_string(given));
    } else if (!std::strchr("hlLjzt", c)) {
      pattern += c;
    }
  }
  if (letter == '%') return "%";
  if (letter == '\0') return pattern;
  if (!std::strchr("diouxXcspaAeEfFgG", letter)) return pattern + letter;
  const uint64_t value = take_number(calls);
  if (letter == 's')
    return format_field(pattern + 's', value ? take_text(calls).c_str() : "(null)");
  if (letter == 'p') return format_field(pattern + 'p', reinterpret_cast<void*>(value));
  if (letter == 'c') return format_field(pattern + 'c', static_cast<int>(value));
  if (!std::strchr("diouxX", letter))
    return format_field(pattern + letter, std::bit_cast<double>(value));
  if (options.find_first_of("ljzt") != std::string_view::npos) {
    return format_field(pattern + 'l' + letter, value);
  }
  pattern += options.ends_with("hh") ? "hh" : options.ends_with('h') ? "h" : "";
  return format_field(pattern + letter, static_cast<int>(value));
}

}  // namespace

std::string format_printed(std::string_view calls) {
  std::string output;
  while (!calls.empty()) {
    const std::string format = take_text(calls);
    for (size_t i = 0; i < format.size(); ++i) {
      if (format[i] != '%') {
        output += format[i];
        continue;
      }
      const size_t start = i + 1;
      i = std::min(format.find_first_not_of("#0123456789-+ .*hlLjzt", start), format.size());
      output +=
          format_conversion(std::string_view(format).substr(start, i - start), format[i], calls);
    }
  }
  return output;
}

}  // namespace kerna::ptx
