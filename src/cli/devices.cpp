// kerna devices
#include <kerna/kerna.hpp>

#include "commands.hpp"
#include "json.hpp"
#include "names.hpp"
#include "output.hpp"
#include "system.hpp"

namespace kerna::cli {
namespace {

std::vector<const char*> languages_of(Device device) {
  std::vector<const char*> names;
  for (kerna_format format = KERNA_FORMAT_PTX; format <= KERNA_FORMAT_OPENCL; ++format) {
    if (device.loads(static_cast<Format>(format))) names.push_back(format_name(format));
  }
  return names;
}

Json device_json(Device device, bool is_default) {
  const kerna_device_info info = device.info();
  return Json::object({
      {"id", info.id},
      {"name", info.name},
      {"backend", info.backend == KERNA_BACKEND_CUDA ? "cuda" : "opencl"},
      {"driver", info.driver},
      {"is_default", is_default},
      {"is_cpu", info.is_cpu != 0},
      {"has_float64", info.has_float64 != 0},
      {"languages", languages_of(device)},
      {"capability", Json::array({info.capability_major, info.capability_minor})},
      {"compute_units", info.compute_units},
      {"warp_size", info.warp_size},
      {"memory_bytes", info.memory_bytes},
      {"max_allocation_bytes", info.max_allocation_bytes},
      {"max_shared_bytes", info.max_shared_bytes},
      {"max_constant_bytes", info.max_constant_bytes},
      {"max_block_threads", info.max_block_threads},
      {"max_block", info.max_block},
      {"max_grid", info.max_grid},
      {"max_texture", info.max_texture},
  });
}

std::vector<std::string> device_row(Device device, bool is_default) {
  const kerna_device_info info = device.info();
  std::string languages;
  for (const char* name : languages_of(device)) {
    languages.append(languages.empty() ? "" : ",").append(name);
  }
  return {std::string(info.id) + (is_default ? " *" : ""), info.name,
          readable_size(info.memory_bytes), languages, info.driver};
}

}  // namespace

int list_devices(const Request& request) {
  const std::vector<Device> all = devices();
  kerna_device chosen = nullptr;
  // This says why there is no device, or what is wrong with KERNA_DEVICE.
  if (kerna_device_find(nullptr, &chosen) != KERNA_OK) {
    print_diagnostic(std::string("kerna: ") + kerna_last_error());
  }
  std::vector<Json> items;
  std::vector<std::vector<std::string>> rows{{"ID", "NAME", "MEMORY", "LOADS", "DRIVER"}};
  for (const Device device : all) {
    items.push_back(device_json(device, device.get() == chosen));
    rows.push_back(device_row(device, device.get() == chosen));
  }
  print(request.wants_json ? document(items) : all.empty() ? "" : table(rows));
  return 0;
}

}  // namespace kerna::cli
