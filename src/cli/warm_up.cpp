#include "warm_up.hpp"

#include <kerna/kerna.hpp>
#include <thread>

namespace kerna::cli {
namespace {

using namespace std::chrono_literals;

// Empty until nvcc has gone on to make its fatbin.
std::filesystem::path finished_ptx(const std::filesystem::path& folder) {
  std::filesystem::path ptx;
  bool is_finished = false;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
    if (file.extension() == ".ptx") ptx = file;
    is_finished |= file.string().ends_with(".fatbin.c");
  }
  return is_finished ? ptx : "";
}

}  // namespace

void warm_up(const std::filesystem::path& folder) {
  if (std::thread::hardware_concurrency() < 2 || !device().info().is_cpu) return;
  const Context context(device());
  // PoCL reads its library of built-in functions at the first compile that is not in its cache.
  const size_t unique = std::hash<std::string>()(folder);
  Module::compile(context, "kernel void first_" + std::to_string(unique) + "() {}",
                  {.format = Format::opencl, .skip_cache = true});
  std::filesystem::path ptx;
  while ((ptx = finished_ptx(folder)).empty()) std::this_thread::sleep_for(5ms);
  const Module module = Module::load(context, ptx);
  for (const std::string& name : module.function_names()) static_cast<void>(module[name]);
}

}  // namespace kerna::cli
