// The disk cache. Whatever goes wrong with the disk is a miss or an entry not kept, never an error.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compile/cache/folder.hpp"
#include "compile/cache/hash.hpp"
#include "compile/compile.hpp"
#include "compile/source/dependencies.hpp"
#include "compile/source/program_text.hpp"

namespace kerna::compile {

// The place in the cache of one program, built in one way.
class CacheSlot {
 public:
  // `setting` is all else that can change the result: the compiler, the target, the instances.
  CacheSlot(const ProgramText& program, const std::vector<std::string>& setting, bool skip_cache);

  // Nothing unless the entry is whole, and the files that it depends on are as they were.
  // `is_outdated` is asked only of an entry of release 1.0.
  std::optional<Compiled> load(const std::function<bool()>& is_outdated = {}) const;

  // `includes` must date from before the compile, so that a header edited meanwhile is noticed.
  void store(const Compiled& compiled, const Includes& includes) const;

 private:
  std::string name_;
  std::optional<CacheFolder> folder_;  // if there is a cache
  Hash key_;
};

}  // namespace kerna::compile
