// A compiler's options as users write them: one in each string, or many as on a command line.
#pragma once

#include <string>
#include <vector>

namespace kerna::compile {

// Kerna carries out all but flags itself.
struct CompilerOption {
  enum class Kind { flag, folder, define, undefine, include };

  Kind kind;
  std::string value;  // without its quotes; of a flag, the whole word
};

std::vector<CompilerOption> parse_options(const std::vector<std::string>& strings);

// One string, from which parse_options() or a shell gets these flags back.
std::string command_line_of(const std::vector<std::string>& flags);

}  // namespace kerna::compile
