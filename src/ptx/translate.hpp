// Translates a PTX kernel to OpenCL C. The passes, in order:
//
//   lower           resolves names, inlines calls, and looks each instruction up in the table
//   add_checks      finds what each address comes from, and holds it to that
//   order_blocks    sorts the blocks as a warp would meet them, and makes loops give way
//   find_regions    cuts the code at each point where a thread waits
//   choose_vectors  decides in which regions threads may run as the lanes of a vector
//   plan_proof      lets a launch show that such a region needs no checks
//   plan_state      decides which registers a waiting thread saves, and which it computes again
//   emit            writes the kernel around the regions
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ptx/emit/interface.hpp"
#include "ptx/lower/module_index.hpp"
#include "ptx/passes/proof.hpp"

namespace kerna::ptx {

// What one OpenCL work-item runs.
enum class Form : uint8_t {
  block,   // whole blocks, thread after thread; needs a device that reaches the host's memory
  thread,  // one thread, which can then neither wait for others nor report to the host
};

// What an access must stay within. Only the block form can check.
enum class Checks : uint8_t { none, allocations, views };

struct Settings {
  Form form = Form::block;
  Checks checks = Checks::none;
};

// Where a value lies in the kernel's first argument, counted from the end of its LaunchHeader.
struct Slot {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  bool may_be_address() const { return bytes == sizeof(uint64_t) && offset % bytes == 0; }
};

// What a launch must know of a kernel.
struct Needs {
  // The kernel's first argument is the LaunchHeader, the slots, a spare word, and then the Ranges.
  uint64_t ranges_offset() const { return sizeof(LaunchHeader) + slot_bytes + sizeof(uint64_t); }

  std::vector<Slot> parameters;
  std::vector<std::pair<const Variable*, Slot>> variables;  // each slot takes an address
  std::vector<Slot> members;  // of structs among the parameters, that hold addresses
  uint64_t slot_bytes = 0;
  uint64_t range_count = 0;   // with checks, one for each parameter, variable and member in turn
  uint64_t shared_bytes = 0;  // up to where the dynamic part starts
  uint64_t local_bytes = 0;   // for each thread
  uint64_t max_block_threads = 0;
  std::array<uint64_t, 3> required_block{};
  std::vector<std::string> places;  // in the source, of what may stop the kernel
  bool loads_addresses = false;     // so it may reach arrays that are not its arguments
  bool uses_heap = false;
  bool reads_time = false;
};

// The source has one kernel. Its arguments are the LaunchHeader with what follows it, and a null
// pointer; then, in the block form, scratch memory and any further Ranges; in the thread form, a
// buffer for each slot that may be an address, to which the slot's value is an offset.
struct Translation {
  static constexpr const char* kernel_name = "translated";

  std::string source;
  Needs needs;
  Proof proof;
  uint64_t shared_offset = 0;     // in a work-item's scratch memory; the threads' frames follow
  bool keeps_all_frames = false;  // or else the threads use one frame in turn
};

// Fails with the instruction and its line if the result could differ from a GPU's.
Translation translate(const ModuleIndex& module, std::string_view kernel, const Settings& settings);

// A Markdown table of the instructions that are translated.
std::string coverage_table();

}  // namespace kerna::ptx
