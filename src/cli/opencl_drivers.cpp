#include "opencl_drivers.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "output.hpp"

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
  if (!library.empty() && dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL)) return;
  throw std::runtime_error(
      (library.empty() ? "it names no library" : std::string("cannot load ") + dlerror()) +
      ". Reinstall that driver, or remove " + file.string() + ".");
}

DriverChoice::DriverChoice(const std::vector<std::filesystem::path>& files)
    : folder_(std::filesystem::temp_directory_path() / "kerna-XXXXXX") {
  if (!mkdtemp(folder_.data())) fail_with_errno("make a folder in TMPDIR");
  for (const auto& file : files) create_symlink(file, folder_ / file.filename());
}

DriverChoice::~DriverChoice() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void DriverChoice::apply() const { setenv("OCL_ICD_VENDORS", (folder_ + "/").c_str(), 1); }

}  // namespace kerna::cli
