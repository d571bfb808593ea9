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

// Every later release must find and read entries of this version; tests/compile/entries has some.
// A new layout needs a new number, and a reader for the old one. Entries may be passed over only
// where what they hold is known to be wrong, by adding a word to their CacheSlot's setting.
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
