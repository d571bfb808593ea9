// kerna doctor. This process opens no driver: each check that does has a process of its own.
#include <cstdlib>
#include <optional>

#include "commands.hpp"
#include "json.hpp"
#include "opencl_drivers.hpp"
#include "output.hpp"
#include "processes.hpp"
#include "system.hpp"
#include "test_launch.hpp"

namespace kerna::cli {
namespace {

// What is missing only leaves a feature out. What has failed is there, and broken.
constexpr const char* ok = "ok";
constexpr const char* missing = "missing";
constexpr const char* failed = "failed";

struct Finding {
  std::string status;
  std::string message;
  std::vector<std::string> facts;
  bool has_died = false;
};

// A driver that is installed but has nothing to drive is common, and harmless.
bool is_absence(const Error& error) {
  constexpr int32_t cuda_stub = 34, cuda_no_device = 100;
  constexpr int32_t opencl_no_device = -1, opencl_no_platform = -1001;
  const int32_t code = error.driver_code();
  return error.status() == KERNA_ERROR_UNAVAILABLE &&
         (code == 0 || code == cuda_stub || code == cuda_no_device || code == opencl_no_device ||
          code == opencl_no_platform);
}

// Asking for the count would start the other back end too.
std::vector<Device> devices_of(Backend backend) {
  check_backend(backend);
  const std::string prefix = backend == Backend::cuda ? "cuda:" : "opencl:";
  std::vector<Device> found;
  kerna_device next = nullptr;
  while (kerna_device_find((prefix + std::to_string(found.size())).c_str(), &next) == KERNA_OK) {
    found.emplace_back(next);
  }
  return found;
}

// A message, and then for each device its id, its name and the formats that it loads.
constexpr size_t facts_per_device = 3;
std::vector<std::string> survey(Backend backend) {
  const std::vector<Device> found = devices_of(backend);
  std::vector<std::string> answer{count_of(found.size(), "device", "devices")};
  std::string last_driver;
  for (const Device device : found) {
    const kerna_device_info info = device.info();
    if (std::exchange(last_driver, info.driver) != info.driver) answer[0] += "; " + last_driver;
    answer.insert(answer.end(), {info.id, info.name, std::to_string(info.formats)});
  }
  return answer;
}

class Doctor {
 public:
  explicit Doctor(const Request& request) : request_(request) {}

  int run() {
    show(std::string("Kerna ") + version() + "\n");
    Finding cuda, opencl;
    if (check_component("CUDA driver", Component::cuda_driver)) {
      cuda = report("CUDA", examine([] { return survey(Backend::cuda); }));
    }
    if (check_component("OpenCL loader", Component::opencl_loader)) {
      try {
        check_opencl_drivers();
      } catch (const std::runtime_error& error) {  // There may be no temporary folder.
        report("OpenCL drivers", {failed, error.what()});
      }
      opencl = report("OpenCL", examine([] { return survey(Backend::opencl); }));
    }
    const bool has_nvrtc = check_component("NVRTC", Component::nvrtc);
    const bool has_nvcc = check_component("nvcc", Component::nvcc);
    check_component("CUDA headers", Component::cuda_headers);
    check_component("cuBLAS", Component::cublas);
    check_component("cuFFT", Component::cufft);
    check_component("CLBlast", Component::clblast);
    check_component("NVTX", Component::nvtx);
    report("cache", examine(survey_cache));
    for (const Finding* backend : {&cuda, &opencl}) {
      for (size_t at = 0; at < backend->facts.size(); at += facts_per_device) {
        const std::string* facts = &backend->facts[at];
        check_device(facts[0], facts[1], std::stoul(facts[2]), has_nvrtc || has_nvcc);
      }
    }
    // With a driver left out, the devices have other names than a program would see.
    if (std::getenv("KERNA_DEVICE") && working_devices_ != 0 && !survivors_) {
      report("KERNA_DEVICE", examine(survey_default));
    }
    return conclude();
  }

 private:
  // It returns a message, and then any facts.
  using Check = std::function<std::vector<std::string>()>;

  static std::vector<std::string> survey_cache() {
    const kerna_cache_info cache = cache_info();
    if (!*cache.problem) return {cache.folder};
    throw Error(KERNA_ERROR_UNAVAILABLE,
                std::string(cache.problem) + ", so each run compiles again." +
                    (cache.limit_bytes == 0 ? "" : " Set KERNA_CACHE_DIR to a writable folder."));
  }

  static std::vector<std::string> survey_default() {
    try {
      return {device().info().id};
    } catch (const Error& error) {
      throw std::runtime_error(std::string(error.what()) + " Change it, or unset it.");
    }
  }

  Finding examine(const Check& check, const std::string& remedy = "Reinstall or update it.") const {
    const auto judged = [&]() -> std::vector<std::string> {
      try {
        std::vector<std::string> answer = check();
        answer.insert(answer.begin(), ok);
        return answer;
      } catch (const Error& error) {
        return {is_absence(error) ? missing : failed, error.what()};
      } catch (const std::exception& error) {
        return {failed, error.what()};
      }
    };
    const auto [answer, mishap] = run_isolated(judged, request_.timeout_seconds);
    if (!mishap.empty()) return {failed, "it " + mishap + ". " + remedy, {}, true};
    return {answer[0], answer[1], {answer.begin() + 2, answer.end()}};
  }

  Finding report(const std::string& name, Finding finding) {
    const auto& [status, message, facts, has_died] = finding;
    failures_ += status == failed;
    findings_.push_back(Json::object({{"name", name}, {"status", status}, {"message", message}}));
    std::string line = status;
    line.resize(9, ' ');
    line += name;
    line.resize(std::max<size_t>(line.size() + 2, 29), ' ');
    for (const char c : message) line.append(1, c).append(c == '\n' ? 29 : 0, ' ');
    show(line + "\n");
    return finding;
  }

  bool check_component(const char* name, Component component) {
    const auto find = [&] { return std::vector<std::string>{find_component(component)}; };
    return report(name, examine(find)).status == ok;
  }

  // The loader opens every driver at once, so one that dies is left out of the later checks.
  void check_opencl_drivers() {
    const std::vector<std::filesystem::path> files = registered_drivers();
    std::vector<std::filesystem::path> survivors;
    for (const std::filesystem::path& file : files) {
      const DriverChoice alone({file});
      const auto check = [&] {
        alone.apply();
        unsetenv("OCL_ICD_FILENAMES");
        open_registered_driver(file);
        return survey(Backend::opencl);
      };
      Finding finding = examine(check,
                                "Every OpenCL program here will do the same. Update that "
                                "driver, or remove " +
                                    file.string() + ".");
      if (finding.status == missing) finding.message = "this driver finds no device to drive.";
      if (!report(file.filename(), finding).has_died) survivors.push_back(file);
    }
    if (survivors.size() != files.size()) survivors_.emplace(survivors).apply();
  }

  void check_device(const std::string& id, const std::string& name, uint64_t formats,
                    bool can_compile_cuda) {
    constexpr std::array<std::pair<Format, const char*>, 3> languages{
        {{Format::opencl, "OpenCL C"}, {Format::ptx, "PTX"}, {Format::cuda, "CUDA C"}}};
    bool works = false;
    for (const auto& language : languages) {
      const Format format = language.first;
      if ((formats >> static_cast<int>(format) & 1) == 0) continue;
      if (format == Format::cuda && !can_compile_cuda) continue;
      const auto launch = [&] {
        run_test_launch(device(id), format);
        return std::vector{"a kernel ran on " + name + ", and its results are right"};
      };
      const Finding finding = examine(
          launch, "Update the device's driver, or choose another device with KERNA_DEVICE.");
      works |= report(id + " " + language.second, finding).status == ok;
      if (finding.has_died) break;  // Its other languages would only make us wait as long again.
    }
    working_devices_ += works;
  }

  int conclude() const {
    const bool is_well = failures_ == 0 && working_devices_ != 0;
    if (request_.wants_json) {
      print(document({{"version", version()},
                      {"ok", is_well},
                      {"working_devices", working_devices_},
                      {"checks", findings_}}));
    }
    if (working_devices_ == 0) {
      print_diagnostic(
          "kerna: no device works. Install NVIDIA's driver, or an OpenCL driver: on Debian, "
          "pocl-opencl-icd runs kernels on the CPU.");
    } else if (failures_ != 0) {
      print_diagnostic("kerna: " + count_of(failures_, "check", "checks") + " failed.");
    } else {
      show(count_of(working_devices_, "device works", "devices work") + ".\n");
    }
    return is_well ? 0 : exit_failure;
  }

  void show(const std::string& line) const {
    if (!request_.wants_json) print(line);
  }

  const Request& request_;
  std::optional<DriverChoice> survivors_;
  std::vector<Json> findings_;
  uint32_t failures_ = 0;
  uint32_t working_devices_ = 0;
};

}  // namespace

int run_doctor(const Request& request) { return Doctor(request).run(); }

}  // namespace kerna::cli
