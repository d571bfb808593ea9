#include "opencl_drivers.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "system.hpp"

namespace kerna::cli {

std::vector<std::filesystem::path> registered_drivers() {
  const char* folder = "/etc/OpenCL/vendors";
  for (const char* variable : {"OPENCL_VENDOR_PATH", "OCL_ICD_VENDORS"}) {
    if (const char* value = std::getenv(variable); value && *value) folder = value;
  }
  std::vector<std::filesystem::path> files;
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder, no_folder)) {
    if (entry.path().extension() == ".icd") files.push_back(absolute(entry.path()));
  }
  std::sort(files.begin(), files.end());
  return files;
}

void open_registered_driver(const std::filesystem::path& file) {
  std::string library;
  std::getline(std::ifstream(file), library);
  const auto problem = library.empty() ? std::nullopt : why_library_fails(library);
  if (!library.empty() && !problem) return;
  throw std::runtime_error((problem ? "cannot load " + *problem : "it names no library") +
                           ". Reinstall that driver, or remove " + file.string() + ".");
}

DriverChoice::DriverChoice(const std::vector<std::filesystem::path>& files) {
  for (const auto& file : files) create_symlink(file, folder_.path() / file.filename());
}

void DriverChoice::apply() const { set_environment("OCL_ICD_VENDORS", folder_.path() / ""); }

}  // namespace kerna::cli
