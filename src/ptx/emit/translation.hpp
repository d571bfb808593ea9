// What the translator makes of a kernel.
#pragma once

#include <string>

#include "ptx/lower/needs.hpp"
#include "ptx/passes/proof.hpp"

namespace kerna::ptx {

// The OpenCL C that is the kernel's own. The files in emulator/runtime include each piece.
struct GeneratedCode {
  std::string constants;  // macros for its sizes, and for the parts of the runtime that it needs
  std::string sites;      // the elements of an array of Site
  std::string points;     // and of Point, one for each region
  std::string matrices;   // and of MatrixOperation
  std::string functions;  // that `regions` calls; see passes/parts.hpp
  std::string regions;    // in the block form, a `case` for each
};

// The kernel's arguments are the LaunchHeader with what follows it, and a null
// pointer; then, in the block form, scratch memory and any further Ranges; in the thread form, a
// buffer for each slot that may be an address, to which the slot's value is an offset.
struct Translation {
  static constexpr const char* kernel_name = "translated";

  GeneratedCode code;
  Needs needs;
  Proof proof;
  uint64_t shared_offset = 0;     // in a work-item's scratch memory; the threads' frames follow
  bool keeps_all_frames = false;  // or else the threads use one frame in turn
  bool spins = false;             // so a block may be waiting for another
};

}  // namespace kerna::ptx
