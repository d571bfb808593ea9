// Writes an operation's kernel: the caller's text in functions, functions that find, load and store
// the operands, and then the file of its scheme, which is written in terms of those.
#pragma once

#include "ops/kernel.hpp"
#include "ops/operation/callers_text.hpp"
#include "ops/operation/variant.hpp"

namespace kerna::ops::operation {

std::string kernel_name(const Definition& definition, const Variant& variant);

Source write_source(const Device& device, const Target& target, const Definition& definition,
                    const CallersText& callers, const Variant& variant);

}  // namespace kerna::ops::operation
