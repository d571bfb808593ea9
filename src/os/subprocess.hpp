// Runs another program, with no shell between.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kerna {

struct ProgramResult {
  // Nothing if the host program ignores SIGCHLD or collects every child itself.
  std::optional<int> exit_code;
  std::string output;  // standard output and standard error
};

// `arguments[0]` is the program's path. Waits for it to end.
ProgramResult run_program(const std::vector<std::string>& arguments);

// The entries of a variable such as PATH.
std::vector<std::string> search_path(const char* variable);

}  // namespace kerna
