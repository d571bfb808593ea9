// What a translation is asked for, and what its kernel asks of a launch in turn.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "ptx/interface.h"
#include "ptx/lower/step.hpp"
#include "ptx/parse/module.hpp"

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
  bool finds_races = false;  // and reads of what was never written; only with checks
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

  // For finding races.
  std::vector<Probe> probes;
  std::vector<Origin> shared_variables;
  std::vector<std::string> own_lines;  // for each place, "file:line" in the user's code, if known
  bool probes_frames = false;
};

}  // namespace kerna::ptx
