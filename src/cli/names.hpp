// What the command calls the library's values. Python has the same names.
#pragma once

#include <kerna/kerna.h>

#include <array>
#include <string_view>

namespace kerna::cli {

inline const char* format_name(kerna_format format) {
  constexpr std::array names{"", "ptx", "cubin", "fatbin", "cuda", "opencl", "ltoir"};
  return names.at(static_cast<size_t>(format));
}

// KERNA_FORMAT_AUTO if there is none.
inline kerna_format format_named(std::string_view name) {
  kerna_format format = KERNA_FORMAT_OPENCL;
  while (format != KERNA_FORMAT_AUTO && name != format_name(format)) --format;
  return format;
}

inline const char* kind_name(kerna_param_kind kind) {
  constexpr std::array names{"opaque", "pointer", "scalar", "struct",
                             "local",  "texture", "strided"};
  return names.at(static_cast<size_t>(kind));
}

}  // namespace kerna::cli
