// What KERNA_LOG shows on standard error. Nothing on the launch path may call this.
#pragma once

#include <chrono>
#include <cstdint>

#include "support/text.hpp"

namespace kerna {

// Prints "kerna: `message`" in one write, so that the lines of threads and processes do not mix.
void print_line(std::string message);

enum class Topic : uint8_t { compile, cache, copy };

// The variable is read once, at the first call. Ask first wherever arguments cost something.
bool is_logged(Topic topic);

void write_log_line(Topic topic, const std::string& message);

template <class... Args>
void log_line(Topic topic, fmt::format_string<Args...> pattern, Args&&... args) {
  if (!is_logged(topic)) return;
  write_log_line(topic, format_erased(pattern, fmt::make_format_args(args...)));
}

class Stopwatch {
 public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace kerna
