// Holds a record against a kernel's struct or vector of the same size, field by field.
#pragma once

#include <optional>
#include <string>

#include "compile/signature/signature.hpp"
#include "core/memory/layout.hpp"

namespace kerna {

// Nothing unless a kernel that expects `type` would surely misread `element`, or an array of them.
// The reason names the field and what would work, and continues "argument 2 (b) takes Body, ".
std::optional<std::string> find_misread_field(const compile::Type& type, const Element& element);

// Fails for a record of the size of the variable's structs, but with other fields.
void check_variable(const compile::Variable& variable, const Element& element);

}  // namespace kerna
