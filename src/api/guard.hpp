// What every entry point does at the boundary: errors out, pointers and sized structs in.
#pragma once

#include <kerna/kerna.h>

#include <cstring>

#include "support/error.hpp"
#include "support/process.hpp"

namespace kerna::api {

// Keeps the exception being handled as this thread's last error, and returns its status.
kerna_status report_exception() noexcept;

[[noreturn]] void fail_forked();

template <class Body>
kerna_status guarded(const Body& body) {
  try {
    // The child has none of the driver's threads, and a lock may be held by one that is gone.
    if (is_forked_child.load(std::memory_order_relaxed)) fail_forked();
    body();
    return KERNA_OK;
  } catch (const std::exception&) {
    return report_exception();
  }
}

template <class T>
T& required(T* pointer, const char* name) {
  if (!pointer) fail(KERNA_ERROR_VALUE, "the argument \"{}\" is null.", name);
  return *pointer;
}

inline const char* required_text(const char* string, const char* name) {
  return &required(string, name);
}

// Stores what `get` returns, having first checked that there is somewhere to store it.
template <class T, class Get>
kerna_status give(T* out, const Get& get) {
  return guarded([&] {
    T& result = required(out, "out");
    result = get();
  });
}

// The checks behind the next two. They take a struct's own `struct_size`, the size that this
// library knows, and the struct's address.
void check_options_size(const void* options, uint64_t stated, size_t known);
void check_info_size(uint64_t stated, size_t known);

template <class Options>
Options read_options(const Options* options) {
  if (!options) return {};
  if (options->struct_size != sizeof(Options)) {
    check_options_size(options, options->struct_size, sizeof(Options));
  }
  return *options;
}

// Like give(), for a struct whose size the caller states. What a newer header added is zeroed.
template <class Info, class Get>
kerna_status give_info(Info* out, const Get& get) {
  return guarded([&] {
    const uint64_t stated = required(out, "out").struct_size;
    check_info_size(stated, sizeof(Info));
    *out = get();
    out->struct_size = stated;
    std::memset(static_cast<void*>(out + 1), 0, stated - sizeof(Info));
  });
}

}  // namespace kerna::api
