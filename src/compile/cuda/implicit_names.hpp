// nvcc includes a part of the C and C++ libraries unasked, so programs use uint, M_PI or std::sqrt
// with no #include. NVRTC has none of them. Declaring them all would slow every compile, and break
// the programs written for NVRTC, which declare their own. So a program gets the macros and types
// that it seems to use and not to declare. Only the compiler can tell for sure: if it then finds a
// name undefined, that is added, and if it stumbles over one that was given, that is taken away.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compile/cuda/compilers.hpp"

namespace kerna::compile {

class ImplicitNames {
 public:
  explicit ImplicitNames(const CudaRequest& request);

  // To go before the program's text. Empty if it needs none.
  std::string declarations() const;

  // Whether those include a header.
  bool needs_headers() const;

  // Takes the log of a compile that failed. False if other declarations would not help.
  bool revise(std::string_view log);

 private:
  using Names = std::set<std::string, std::less<>>;

  bool has_includes_;
  Names given_;
  Names missed_;  // by the compiler, so they stay
};

// Whether one of those names is a macro that a directive of the text may test.
bool tests_implicit_macro(std::string_view text);

}  // namespace kerna::compile
