// Cubins and fatbins. The driver takes them with no size, and would read past a truncated one.
#pragma once

#include <kerna/kerna.h>

#include <string_view>

#include "compile/compile.hpp"
#include "compile/link/symbol_table.hpp"

namespace kerna::compile {

// A binary's format by its first bytes, or else KERNA_FORMAT_AUTO.
kerna_format binary_format(std::string_view bytes);

// Fails unless all that the binary's headers describe lies within it.
void check_binary(const Source& source);

// The kernels of a checked binary, by name. Fails as unsupported if only a driver can list them.
std::vector<Signature> binary_kernels(const Source& source);

// A checked fatbin for a GPU's driver, with the kernels of the part that the driver will choose.
Compiled from_fatbin(const Source& fatbin, int architecture);

// Adds what a checked binary shows of how these kernels of it must be launched.
void add_launch_needs(std::vector<Signature>& kernels, const Source& binary);

// What a checked cubin defines for other parts. Fails unless it was made to be linked.
std::vector<LinkSymbol> cubin_symbols(const Source& source);

// False only if a checked binary shows that it has no __device__ variable.
bool may_have_device_variables(const Source& source);

}  // namespace kerna::compile
