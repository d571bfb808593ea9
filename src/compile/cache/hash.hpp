// The hash behind the cache's keys and checksums.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kerna::compile {

struct Hash {
  uint64_t high = 0;
  uint64_t low = 0;

  bool operator==(const Hash&) const = default;

  // 32 digits.
  std::string hex() const;
};

Hash hash(std::string_view bytes);

}  // namespace kerna::compile
