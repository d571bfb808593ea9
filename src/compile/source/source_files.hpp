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
  // The rest is for a source, as opposed to a header.
  kerna_format format = KERNA_FORMAT_AUTO;
  std::string options;  // those that are not written into the files, as a command line
  std::vector<std::string> instances;
};

struct SourceFiles {
  std::deque<SourceFile> files;  // each source, and then its headers
  bool are_complete = true;
};

void gather_files(const Source& source, const Options& options, SourceFiles& gathered);

}  // namespace kerna::compile
