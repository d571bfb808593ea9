// The disk cache. Whatever goes wrong with the disk is a miss or an entry not kept, never an error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compile/compile.hpp"
#include "compile/dependencies.hpp"
#include "compile/hash.hpp"
#include "compile/program_text.hpp"

namespace kerna::compile {

// The place in the cache of one program, built in one way.
class CacheSlot {
 public:
  // `setting` is all else that can change the result: the compiler, the target, the instances.
  CacheSlot(const ProgramText& program, const std::vector<std::string>& setting, bool skip_cache);

  // Nothing unless the entry is whole, and the files that it depends on are as they were.
  std::optional<Compiled> load() const;

  // `includes` must date from before the compile, so that a header edited meanwhile is noticed.
  void store(const Compiled& compiled, const Includes& includes) const;

 private:
  std::string path() const;

  std::string folder_;  // empty if there is no cache
  uint64_t max_bytes_ = 0;
  Hash key_;
};

}  // namespace kerna::compile
