/**
 * @file handle.hpp
 * @brief Errors as exceptions, and handles with an owner.
 */
#ifndef KERNA_CPP_HANDLE_HPP
#define KERNA_CPP_HANDLE_HPP

#include <kerna/kerna.h>

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

/** Kerna's C++ interface. */
namespace kerna {

/** A failed call. `what()` says what was asked, why it failed and what to do. */
class Error : public std::runtime_error {
 public:
  /** Makes an error of that status. */
  Error(kerna_status status, const std::string& message, int32_t driver_code = 0)
      : std::runtime_error(message), status_(status), driver_code_(driver_code) {}

  /** The kind of failure: one of #kerna_status_value. */
  kerna_status status() const noexcept { return status_; }

  /** The name of the status, such as "KERNA_ERROR_TYPE". */
  const char* status_name() const noexcept { return kerna_status_name(status_); }

  /** The `CUresult` or `cl_int` behind the failure, or 0 if there was none. */
  int32_t driver_code() const noexcept { return driver_code_; }

 private:
  kerna_status status_;
  int32_t driver_code_;
};

/** Throws this thread's last error, unless the status of a C call is #KERNA_OK. */
inline void check(kerna_status status) {
  if (status != KERNA_OK) throw Error(status, kerna_last_error(), kerna_last_driver_code());
}

/** The one owner of a C handle. An empty owner is an error wherever an object is needed. */
template <class Raw, kerna_status (*Release)(Raw)>
class Handle {
 public:
  /** Owns nothing. */
  Handle() noexcept = default;

  /** Takes over a handle from the C interface. */
  explicit Handle(Raw raw) noexcept : raw_(raw) {}

  /** Leaves `other` empty. */
  Handle(Handle&& other) noexcept : raw_(other.detach()) {}

  /** Releases its own handle, and leaves `other` empty. */
  Handle& operator=(Handle&& other) noexcept {
    const Handle previous(std::exchange(raw_, other.detach()));
    return *this;
  }

  ~Handle() { reset(); }

  /** Lends the handle. */
  Raw get() const noexcept { return raw_; }

  /** Gives up the handle, which is then the caller's to release. */
  [[nodiscard]] Raw detach() noexcept { return std::exchange(raw_, nullptr); }

  /** Releases the handle now. This never waits for the device. */
  void reset() noexcept {
    if (raw_) Release(detach());
  }

  /** Whether it owns a handle. */
  explicit operator bool() const noexcept { return raw_ != nullptr; }

 private:
  Raw raw_ = nullptr;
};

/// @cond
namespace detail {

// Calls a C function whose last parameter is its result.
template <class Result, class Function, class... Args>
Result fetch(Function function, Args... args) {
  Result result{};
  check(function(args..., &result));
  return result;
}

// The same, for a struct that starts with its size.
template <class Info, class Function, class... Args>
Info describe(Function function, Args... args) {
  Info info{};
  info.struct_size = sizeof info;
  check(function(args..., &info));
  return info;
}

// A deadline that has passed gives a negative duration, which must not mean KERNA_FOREVER.
inline int64_t timeout_ns(std::chrono::nanoseconds timeout) {
  return timeout.count() < 0 ? 0 : timeout.count();
}

inline bool in_time(kerna_status status) {
  if (status == KERNA_ERROR_TIMEOUT) return false;
  check(status);
  return true;
}

}  // namespace detail
/// @endcond

}  // namespace kerna

#endif
