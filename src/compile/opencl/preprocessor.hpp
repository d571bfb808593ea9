// Expands the macros and includes of OpenCL C, since no driver gives out the expanded text.
//
// The driver's own macros are not known here. So a branch of an #if that may depend on one is kept
// and marked as doubtful, and a macro that such branches define differently becomes a stand-in.
#pragma once

#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "compile/source/dependencies.hpp"

namespace kerna::compile::opencl {

// The text is beyond what is understood here, or past a limit. That is no error of the user's.
struct Unreadable : std::exception {};

// The stand-ins: for one of several arithmetic types, for one of several numbers, and for anything.
inline constexpr std::string_view some_type = "@type", some_number = "@number", anything = "@";

struct Word {
  std::string_view text;
  uint32_t doubt = 0;     // the number of the doubtful branch that it stands in, if it does
  bool is_final = false;  // a macro's name within its own expansion

  bool operator==(std::string_view other) const { return text == other; }
  bool is_name() const;
};

using Words = std::vector<Word>;

// The words point into the program, its headers and `pasted`. Attributes are left out.
struct Expanded {
  Words words;
  std::deque<std::string> pasted;
};

Expanded preprocess(const ProgramText& program, const Includes& includes);

}  // namespace kerna::compile::opencl
