#define FMT_HEADER_ONLY
#include "support/text.hpp"

#include <fmt/format.h>

#include <array>
#include <mutex>
#include <set>

namespace kerna {

std::string format_erased(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

const char* lasting(const std::string& string) {
  static std::mutex mutex;
  static auto& strings = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return strings.insert(string).first->c_str();
}

std::string byte_count(uint64_t bytes) {
  if (bytes < 1024) return counted(bytes, "byte");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return text("{:.4g} {}", amount, units[unit]);
}

std::string with_article(std::string_view noun) {
  const bool sounds_open = noun.starts_with('i') || noun.starts_with('8');
  return text("{} {}", sounds_open ? "an" : "a", noun);
}

std::string counted(uint64_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace kerna
