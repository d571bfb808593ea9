// The files on which a compiled result depends, for the cache to tell when it is stale.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compile/source/program_text.hpp"

namespace kerna::compile {

struct Dependency {
  std::string path;
  // Installed files are many and do not change in place, so their size and time stand for them.
  bool is_installed = false;
  uint64_t fingerprint = 0;  // 0 if there is no such file, since one that appears changes things
};

Dependency installed_file(const std::string& path);

// Null if all are as they were.
const Dependency* first_changed(const std::vector<Dependency>& dependencies);

// A header of the user's own.
struct Header {
  std::string path;
  std::vector<std::string> names;  // as #include lines spell it
  std::string text;
};

struct Includes {
  std::vector<Dependency> dependencies;
  std::vector<Header> headers;
  bool has_any = false;
  // False if more may be compiled than can be followed: "#include MACRO", __TIME__, -isystem.
  bool are_complete = true;
  size_t nesting = 0;  // the deepest of the user's files; see measure_nesting()
};

// No compiler here reports what it read. So this follows every #include, whatever condition it
// stands under, into every folder that might supply it: it may list too much, never too little.
// Fails if the user's files are nested past a limit.
Includes find_includes(const ProgramText& program,
                       const std::vector<std::string>& installed_folders);

// For a compile that has failed: explain_lookalike(), of the source or else of a header.
std::string explain_lookalikes(const ProgramText& program, const Includes& includes,
                               std::string_view log);

// The text, with the full path in each #include that one of the folders supplies.
std::string pin_includes(std::string_view text, const std::vector<std::string>& folders);

}  // namespace kerna::compile
