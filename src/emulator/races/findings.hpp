// What the race detector finds, and the words for it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "backends/opencl/memory_list.hpp"
#include "ptx/lower/needs.hpp"

namespace kerna::races {

// The text of sources that are no files, by their names.
//
// A compiler that writes CUDA C can give its user's own words, in lines "// term KEY = WORDS.". A
// key is the name of a kernel, parameter or shared variable; "file:line", for the text of that
// line; or "language".
using Sources = std::map<std::string, std::string, std::less<>>;

// An argument or a variable in global memory.
struct NamedMemory {
  std::string name;
  std::string identifier;  // of a parameter
  uint64_t first = 0;
  uint64_t last = 0;
  uint64_t start = 0;          // of its element 0
  uint64_t element_bytes = 0;  // 0 if unknown
};

// All that a report may say of a launch.
struct Subject {
  const std::string& signature;
  const ptx::Needs& needs;
  const Sources& sources;
  opencl::MemoryList& arrays;
  ptx::LaunchHeader header;
  uint64_t shared_offset;  // as in its Translation
  bool shares_frame;
  std::vector<NamedMemory> memory;  // as its Ranges
};

struct Witness {
  const ptx::Probe* probe;
  uint32_t block;
  uint32_t thread;
};

// A race with an earlier access; or else a read of what was never written.
struct Finding {
  ptx::Space space;
  uint64_t address;  // in shared memory, an offset
  Witness access;
  std::optional<Witness> earlier;
  bool has_flags = false;  // so the kernel seems to order its accesses by fences or atomics
};

std::string describe(const Finding& finding, const Subject& subject);

}  // namespace kerna::races
