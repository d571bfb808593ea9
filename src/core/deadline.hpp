// When a wait gives up.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "core/backend.hpp"

namespace kerna {

class Deadline {
 public:
  Deadline() = default;  // never
  explicit Deadline(int64_t timeout_ns);

  bool is_never() const { return !end_; }

  // Waits for the event, or fails with a timeout.
  void wait(const backend::Event& event) const;

 private:
  std::optional<std::chrono::steady_clock::time_point> end_;
};

}  // namespace kerna
