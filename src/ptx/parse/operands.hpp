// Reads the operands of an instruction.
#pragma once

#include <vector>

#include "ptx/parse/lexer.hpp"
#include "ptx/parse/module.hpp"

namespace kerna::ptx {

// Takes tokens up to and including the semicolon.
std::vector<Operand> parse_operands(Lexer& lexer);

}  // namespace kerna::ptx
