// A source and the user's headers that it may include, copied so that they stand alone.
#pragma once

#include <deque>
#include <string>

#include "compile/compile.hpp"
#include "compile/source/program_text.hpp"

namespace kerna::compile {

struct SourceFile {
  std::string name;  // by which the others include it
  std::string path;
  std::string bytes;
};

struct SourceFiles {
  std::deque<SourceFile> files;  // the source first
  bool are_complete = true;
  std::string options;  // those that are not written into the files, as a command line
};

SourceFiles gather_files(const Source& source, const Options& options);

}  // namespace kerna::compile
