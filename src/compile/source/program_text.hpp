// What goes into a C compiler and what comes out, in the same way for NVRTC, nvcc and OpenCL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compile/compile.hpp"

namespace kerna::compile {

// Each compiler splits and unquotes its options by rules of its own. So defines and forced includes
// become lines of the text, and folders stand apart from the flags.
struct ProgramText {
  std::string name;
  std::string text;                  // those lines, then the source under its own name
  std::vector<std::string> folders;  // absolute, in the order searched; they may not exist
  std::vector<std::string> flags;    // the rest of the compiler's options
  size_t added_lines = 0;            // before the source's first
};

ProgramText prepare_program(const Source& source, const Options& options);

// Has the compiler call the next line "line 1 of `name`".
std::string line_directive(const std::string& name);

// Some OpenCL compilers ignore #line in their messages, and call the text by a name of their own.
std::string with_source_lines(std::string_view log, const ProgramText& program);

// A compiler's output, fit to show: UTF-8, trimmed, and cut short if it is huge.
std::string tidy_log(std::string_view log);

[[noreturn]] void fail_to_compile(const std::string& name, std::string_view log,
                                  std::string_view advice = "");

}  // namespace kerna::compile
