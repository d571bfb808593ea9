#include "api/guard.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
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

constexpr size_t size_bytes = sizeof(uint64_t);

uint64_t stated_size(const void* sized, size_t known) {
  const uint64_t stated = *static_cast<const uint64_t*>(sized);
  // A size of 8 is more likely a pointer's than a struct's.
  if (stated > size_bytes && stated <= max_struct_bytes && stated % size_bytes == 0) return stated;
  fail(KERNA_ERROR_VALUE, "the struct's struct_size is {}; set it to its sizeof, {}.", stated,
       known);
}

bool is_all_zero(std::span<const char> bytes) {
  return std::ranges::all_of(bytes, [](char byte) { return byte == 0; });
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

void refuse_if_closed_to_this_thread() {
  if (is_closing_thread()) return;
  if (!is_forked_child) fail(KERNA_ERROR_STATE, "the process is exiting, and its driver with it.");
  // The child has none of the driver's threads, and a lock may be held by one that is gone.
  fail(KERNA_ERROR_FORKED,
       "this process was forked after Kerna started a driver, and no driver survives a fork. Start "
       "child processes with spawn (or exec), or fork before the first use of a device.");
}

void refuse_in_callback() {
  fail(KERNA_ERROR_STATE,
       "a stream's callback cannot use a device, which may be waiting for it. Work on the host "
       "memory of pinned arrays, and leave the rest to another thread.");
}

void read_sized(void* to, const void* from, size_t known, size_t first) {
  const auto* bytes = static_cast<const char*>(from);
  if (is_all_zero({bytes, size_bytes}) && is_all_zero({bytes, first})) return;
  const uint64_t stated = stated_size(from, known);
  if (stated > known && !is_all_zero({bytes + known, stated - known})) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "the struct's struct_size is {}, and it sets options that need a newer Kerna than {}.",
         stated, kerna_version());
  }
  std::memcpy(to, from, std::min(stated, known));
}

void write_sized(void* to, const void* from, size_t known) {
  const uint64_t stated = stated_size(to, known);
  char* fields = static_cast<char*>(to) + size_bytes;
  std::memset(fields, 0, stated - size_bytes);
  std::memcpy(fields, static_cast<const char*>(from) + size_bytes,
              std::min(stated, known) - size_bytes);
}

}  // namespace kerna::api

const char* kerna_last_error() { return kerna::api::last_message ? kerna::api::last_message : ""; }

int32_t kerna_last_driver_code() { return kerna::api::last_driver_code; }
