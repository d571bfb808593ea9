// A function of a driver's. Its result remembers its name, so that an error can say which it was.
#pragma once

#include <cstdint>
#include <type_traits>

namespace kerna::backend {

// In both drivers, a code of 0 is success.
struct Outcome {
  operator int32_t() const { return code; }

  int32_t code;
  const char* call;
};

template <class Signature>
struct DriverFunction;

template <class Result, class... Parameters>
struct DriverFunction<Result(Parameters...)> {
  auto operator()(Parameters... arguments) const {
    if constexpr (std::is_same_v<Result, int32_t>) {
      return Outcome{address(arguments...), name};
    } else {
      return address(arguments...);
    }
  }

  // False for an optional function that the driver lacks.
  explicit operator bool() const { return address != nullptr; }

  const char* name;
  Result (*address)(Parameters...) = nullptr;
};

}  // namespace kerna::backend
