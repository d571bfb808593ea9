// What the text of several parts of OpenCL C tells, before a driver links them.
#pragma once

#include <map>
#include <span>

#include "compile/link/symbol_table.hpp"
#include "compile/opencl/memory_use.hpp"

namespace kerna::compile::opencl {

struct PartText {
  ProgramText program;
  Includes includes;
};

struct LinkedText {
  // The sizes and hazards that were found, across calls between parts. It proves nothing.
  ProgramUse use;
  // For each part, as far as its text is understood.
  std::vector<std::vector<LinkSymbol>> symbols;
  std::map<std::string, size_t> part_of_function;
  bool is_understood = true;  // so that no part defines more than its symbols say
};

LinkedText read_parts(std::span<const PartText> parts);

}  // namespace kerna::compile::opencl
