// What every entry point does at the boundary: errors out, pointers and sized structs in.
#pragma once

#include <kerna/kerna.h>

#include <cstddef>
#include <type_traits>

#include "core/host/callback.hpp"
#include "os/float_environment.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna::api {

// Keeps the exception being handled as this thread's last error, and returns its status.
kerna_status report_exception() noexcept;

void refuse_if_closed_to_this_thread();

[[noreturn]] void refuse_in_callback();

// A callback may make only calls that take no lock and reach no driver.
enum class InCallback : bool { refused, allowed };

template <InCallback in_callback = InCallback::refused, class Body>
kerna_status guarded(const Body& body) {
  const DefaultFloatEnvironment arithmetic;
  try {
    if (is_closed.load(std::memory_order_relaxed)) [[unlikely]] {
      refuse_if_closed_to_this_thread();
    }
    if (in_callback == InCallback::refused && is_in_callback()) [[unlikely]] {
      refuse_in_callback();
    }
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

// The size of each struct of options in its first release. An all-zero struct does not say which
// header it came from, so no more than this may be read of it. Never change these.
template <class Options>
inline constexpr size_t first_size = 0;
template <>
inline constexpr size_t first_size<kerna_array_options> = 24;
template <>
inline constexpr size_t first_size<kerna_foreign_memory> = 80;
template <>
inline constexpr size_t first_size<kerna_index_options> = 48;
template <>
inline constexpr size_t first_size<kerna_sort_options> = 40;
template <>
inline constexpr size_t first_size<kerna_launch_config> = 80;
template <>
inline constexpr size_t first_size<kerna_module_options> = 64;
template <>
inline constexpr size_t first_size<kerna_operation_options> = 72;
template <>
inline constexpr size_t first_size<kerna_run_options> = 40;
template <>
inline constexpr size_t first_size<kerna_texture_options> = 24;
template <>
inline constexpr size_t first_size<kerna_tensor_map_options> = 120;

// A caller's struct may come from an older or a newer header. Fields that one side lacks are zero.
// `known` is the size in this library; each struct starts with its own.
void read_sized(void* to, const void* from, size_t known, size_t first);
void write_sized(void* to, const void* from, size_t known);

template <class Options>
Options read_options(const Options* given) {
  static_assert(first_size<Options> != 0 && first_size<Options> <= sizeof(Options));
  // A field added in what was padding would read an older caller's rubbish.
  static_assert(std::has_unique_object_representations_v<Options>);
  if (given && given->struct_size == sizeof(Options)) return *given;
  Options options{};
  if (given) read_sized(&options, given, sizeof options, first_size<Options>);
  return options;
}

// Like give(), for a struct whose size the caller states.
template <InCallback in_callback = InCallback::refused, class Info, class Get>
kerna_status give_info(Info* out, const Get& get) {
  return guarded<in_callback>([&] {
    Info& result = required(out, "out");
    const Info info = get();
    write_sized(&result, &info, sizeof info);
  });
}

}  // namespace kerna::api
