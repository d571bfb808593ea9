// Asks a CUDA compiler for the fields of a kernel's structs.
//
// C++ cannot list a struct's members, and a structured binding to the wrong kind of struct is an
// error that would cost a second compile. But a template can ask, without any error, whether a type
// has a data member of a given name, and where. So each struct is asked about every name that the
// source seems to declare. Bit-fields and private members give no answer, and stay unknown.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compile/signature/signature.hpp"

namespace kerna::compile {

// Follows the probe's templates, and defines __kerna_layouts<F> for a kernel's pointer type F.
std::string layout_source(const std::vector<std::string>& member_names);

// Reads the numbers of that type: the size and fields of each parameter, or of what it points to.
std::vector<Type> read_layouts(std::span<const uint64_t> numbers,
                               const std::vector<std::string>& member_names);

}  // namespace kerna::compile
