// Formatting for messages. Only text.cpp compiles the body of fmt, which keeps builds quick.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace kerna {

std::string format_erased(fmt::string_view pattern, fmt::format_args args);

template <class... Args>
std::string text(fmt::format_string<Args...> pattern, Args&&... args) {
  return format_erased(pattern, fmt::make_format_args(args...));
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string joined;
  std::string_view before;
  for (const auto& item : items) {
    joined += text("{}{}", before, item);
    before = separator;
  }
  return joined;
}

// A copy that lasts as long as the process. Equal strings share one.
const char* lasting(const std::string& string);

// "512 bytes", "1.5 MiB".
std::string byte_count(uint64_t bytes);

// "a float32", "an int32", "an 8-byte record".
std::string with_article(std::string_view noun);

// "1 argument", "2 arguments".
std::string counted(uint64_t count, std::string_view noun);

}  // namespace kerna
