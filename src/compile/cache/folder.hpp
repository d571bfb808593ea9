// The disk cache's folder: where it is, which files in it are Kerna's, and how large it may grow.
#pragma once

#include <kerna/kerna.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compile/cache/hash.hpp"

namespace kerna::compile {

// The names in it are the same for every release, so that releases can share it.
class CacheFolder {
 public:
  // As the environment says now.
  CacheFolder();

  // Why the settings leave no cache. Null if there is one.
  const char* why_off() const;

  uint64_t max_bytes() const { return max_bytes_; }
  std::string entry_path(const Hash& key) const;

  // Returns why the entry could not be kept, or nothing.
  std::string store(const Hash& key, std::string_view bytes) const;

  kerna_cache_info info() const;
  void clear() const;

 private:
  std::string path_of(std::string_view name) const;
  std::vector<std::string> names() const;
  void remove_abandoned() const;
  uint64_t trim(const std::string& newest) const;

  std::string path_;
  uint64_t max_bytes_;
};

}  // namespace kerna::compile
