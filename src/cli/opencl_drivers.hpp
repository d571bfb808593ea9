// The OpenCL drivers that are registered with the loader, one .icd file each.
#pragma once

#include <filesystem>
#include <vector>

#include "system.hpp"

namespace kerna::cli {

std::vector<std::filesystem::path> registered_drivers();

// Opens the library that the file names, or throws why not. The loader would skip it in silence.
void open_registered_driver(const std::filesystem::path& file);

// A temporary folder that registers only some drivers.
class DriverChoice {
 public:
  explicit DriverChoice(const std::vector<std::filesystem::path>& files);

  // Has the loader read it, in this process and those that it starts.
  void apply() const;

 private:
  TemporaryFolder folder_;
};

}  // namespace kerna::cli
