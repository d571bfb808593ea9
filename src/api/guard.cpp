#include "api/guard.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <utility>

namespace kerna::api {
namespace {

// No struct of Kerna's will come near this, so a larger size was never set.
constexpr uint64_t max_struct_bytes = 4096;

// Plain data, since finalizers make calls after a thread's objects have been destroyed.
thread_local char* last_message = nullptr;
thread_local int32_t last_driver_code = 0;

kerna_status keep(kerna_status status, const char* message, int32_t driver_code = 0) {
  struct Cleanup {
    ~Cleanup() { std::free(std::exchange(last_message, nullptr)); }
  };
  [[maybe_unused]] thread_local const Cleanup cleanup;
  std::free(std::exchange(last_message, strdup(message)));
  last_driver_code = driver_code;
  return status;
}

}  // namespace

kerna_status report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(error.status(), error.what(), error.driver_code());
  } catch (const std::bad_alloc&) {
    return keep(KERNA_ERROR_OUT_OF_MEMORY, "out of memory on the host.");
  } catch (const std::filesystem::filesystem_error& error) {
    return keep(KERNA_ERROR_FILE, error.what());
  } catch (const std::exception& error) {
    return keep(KERNA_ERROR_INTERNAL, error.what());
  }
}

void fail_forked() {
  fail(KERNA_ERROR_FORKED,
       "this process was forked after Kerna started a driver, and no driver survives a fork. Start "
       "child processes with spawn (or exec), or fork before the first use of a device.");
}

void check_options_size(const void* options, uint64_t stated, size_t known) {
  const bool is_plausible = stated == 0 || (stated > known && stated <= max_struct_bytes);
  // With no size, all must be zero; with a newer header's, all that this library does not know.
  const auto* bytes = static_cast<const char*>(options);
  const std::span rest = stated == 0 ? std::span(bytes, known)
                                     : std::span(bytes + known, is_plausible ? stated - known : 0);
  const bool is_rest_zero = std::ranges::all_of(rest, [](char byte) { return byte == 0; });
  if (is_plausible && is_rest_zero) return;
  if (stated > known && is_plausible) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "the struct's struct_size is {}, and it sets options that need a newer Kerna than {}.",
         stated, kerna_version());
  }
  fail(KERNA_ERROR_VALUE, "the struct's struct_size is {}; set it to its sizeof, {}.", stated,
       known);
}

void check_info_size(uint64_t stated, size_t known) {
  if (stated >= known && stated <= max_struct_bytes) return;
  fail(KERNA_ERROR_VALUE, "the struct's struct_size is {}; set it to its sizeof, {}.", stated,
       known);
}

}  // namespace kerna::api

const char* kerna_last_error() { return kerna::api::last_message ? kerna::api::last_message : ""; }

int32_t kerna_last_driver_code() { return kerna::api::last_driver_code; }
