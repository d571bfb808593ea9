#include "compile/cache/hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "support/text.hpp"

namespace kerna::compile {

std::string Hash::hex() const { return text("{:016x}{:016x}", high, low); }

Hash hash(std::string_view bytes) {
  const XXH128_hash_t digest = XXH3_128bits(bytes.data(), bytes.size());
  return {digest.high64, digest.low64};
}

}  // namespace kerna::compile
