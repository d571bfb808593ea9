// nvcc, set up to link Kerna's runtime in place of NVIDIA's.
//
// Build systems ask nvcc where its toolkit is, and link what they find there, often with g++. So
// Kerna makes a toolkit of its own: links to NVIDIA's compiler and headers, beside libraries that
// are all Kerna's runtime. What that lacks then fails by name, when it is linked.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "system.hpp"

namespace kerna::cli {

using Words = std::vector<std::string>;

// Where toolkits and programs are kept: in the disk cache; or if that is off, in a temporary folder
// that lasts as long as this object.
class Workshop {
 public:
  Workshop();

  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
  std::optional<TemporaryFolder> temporary_;
};

// The folder of the disk cache that holds programs, each in a folder of its own.
std::filesystem::path programs_folder(const std::filesystem::path& cache);

// Makes the toolkit if need be, and gives the command line that stands for `nvcc ARGUMENTS`.
Words nvcc_command(const Workshop& workshop, const Words& arguments);

// A short name that depends on all of the text.
std::string digest(const std::string& text);

}  // namespace kerna::cli
