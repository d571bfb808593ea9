// The bytes of one file in the disk cache.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/compile.hpp"
#include "compile/dependencies.hpp"
#include "compile/hash.hpp"

namespace kerna::compile {

// Raise this when an entry's layout changes, or when the same source would get other signatures.
constexpr uint32_t cache_format_version = 2;

struct CacheEntry {
  Hash key;
  std::vector<Dependency> dependencies;
  Compiled compiled;
};

std::string encode(const CacheEntry& entry);

// Nothing if the bytes are damaged or of another version.
std::optional<CacheEntry> decode(std::string_view bytes);

}  // namespace kerna::compile
