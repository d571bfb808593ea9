// The memory that a checked kernel's arguments and variables let it touch.
#pragma once

#include "emulator/emulator.hpp"

namespace kerna::opencl {

class RangeFinder {
 public:
  // A kernel that is stopped copies one of the names, so this must outlive its launches.
  RangeFinder(const Target& target, const TranslatedCode& code,
              const compile::Signature& signature);

  // Fills in the Ranges of the kernel's first argument, whose slots are already filled.
  void fill(std::span<const backend::Argument> arguments, std::span<std::byte> launch) const;

  // The memory of each of those Ranges, once they are filled.
  std::vector<races::NamedMemory> name_memory(std::span<const std::byte> launch) const;

  // With Checks::views, all else that it may touch.
  std::vector<ptx::Range> find_further(std::span<const backend::Argument> arguments) const;

 private:
  struct Names {
    std::string own;
    std::string of_allocation;  // for a view that is only a part of it
    std::string identifier;
    uint64_t element_bytes = 0;
  };

  ptx::Range of_array(const backend::Argument& argument, const Names& names) const;
  ptx::Range of_address(uint64_t address, const Names& names) const;

  MemoryList& memory_;
  const TranslatedCode& code_;
  const bool keeps_to_views_;
  std::vector<Names> names_;  // of the parameters, the variables, and the members
};

}  // namespace kerna::opencl
