// Translates a PTX kernel to OpenCL C. The passes, in order:
//
//   lower           resolves names, inlines calls, and looks each instruction up in the table
//   drop_needless_meetings  joins the code around the waits of a warp that order nothing
//   drop_needless_steps  removes cheap steps whose results nothing reads
//   add_checks      finds what each address comes from, and holds it to that
//   add_probes      has each access and fence call the race detector
//   order_blocks    sorts the blocks as a warp would meet them, and makes loops give way
//   find_regions    cuts the code at each point where a thread waits
//   choose_vectors  decides in which regions threads may run as the lanes of a vector
//   plan_proof      lets a launch show that such a region needs no checks
//   plan_state      decides which registers a waiting thread saves, and which it computes again
//   emit            prints the regions and their tables, which emulator/runtime makes a kernel of
#pragma once

#include <string>

#include "ptx/emit/translation.hpp"
#include "ptx/lower/module_index.hpp"

namespace kerna::ptx {

// Fails with the instruction and its line if the result could differ from a GPU's.
Translation translate(const ModuleIndex& module, std::string_view kernel, const Settings& settings);

// A Markdown table of the instructions that are translated.
std::string coverage_table();

}  // namespace kerna::ptx
