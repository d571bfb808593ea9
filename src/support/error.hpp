// The one exception that the library throws. src/api turns it into a status and a message.
#pragma once

#include <kerna/kerna.h>

#include <stdexcept>
#include <string>

#include "support/text.hpp"

namespace kerna {

class Error : public std::runtime_error {
 public:
  Error(kerna_status status, const std::string& message, int32_t driver_code = 0)
      : std::runtime_error(message), status_(status), driver_code_(driver_code) {}

  kerna_status status() const { return status_; }
  int32_t driver_code() const { return driver_code_; }

  // The same error, with what was being done in front.
  Error prefixed(const std::string& prefix) const {
    return {status_, prefix + what(), driver_code_};
  }

 private:
  kerna_status status_;
  int32_t driver_code_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(kerna_status status,
                                                 fmt::format_string<Args...> pattern,
                                                 Args&&... args) {
  throw Error(status, format_erased(pattern, fmt::make_format_args(args...)));
}

}  // namespace kerna
