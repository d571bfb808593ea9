#include "nvcc_options.hpp"

#include <algorithm>
#include <kerna/kerna.hpp>
#include <regex>
#include <stdexcept>

#include "processes.hpp"
#include "system.hpp"

namespace kerna::cli {
namespace {

using Words = std::vector<std::string>;

constexpr int oldest_architecture = 75;

// An option with its value, which may follow "=" or be the next word.
struct Option {
  bool is(std::string_view short_name, std::string_view long_name) const {
    return name == short_name || name == long_name;
  }

  std::string name, value;
};

// Older Makefiles name GPUs that CUDA 13 has dropped.
std::string raise_architectures(const std::string& value) {
  static const std::regex dropped(R"((sm|compute)_([1-6]\d|7[0-4])\b)");
  std::string raised =
      std::regex_replace(value, dropped, "$1_" + std::to_string(oldest_architecture));
  if (raised != value) {
    print_diagnostic("kerna: CUDA 13 is for sm_75 and later, so " + value + " becomes " + raised);
  }
  return raised;
}

// nvcc's own "native" keeps no PTX, and knows nothing of a CPU.
std::string native_architecture() {
  const auto ask = []() -> Words {
    const kerna_device_info info = device().info();
    if (info.backend != KERNA_BACKEND_CUDA) return {};
    return {"sm_" + std::to_string(10 * info.capability_major + info.capability_minor)};
  };
  const Words answer = run_isolated(ask, 60).answer;
  return answer.empty() ? "sm_80" : answer[0];
}

// Such as "compute_90a"; empty if it names none.
std::string virtual_architecture(const std::string& value) {
  static const std::regex name(R"(compute_\d+[af]?)");
  std::smatch found;
  return std::regex_search(value, found, name) ? found.str() : "";
}

}  // namespace

Words adapt_options(const Words& arguments) {
  const auto has = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::find_first_of(arguments, names) != arguments.end();
  };
  // addr2line misreads the files of DWARF 5.
  Words adapted{"-Xcompiler=-gdwarf-4,-g1"};
  if (!has({"-G", "--device-debug", "-lineinfo", "--generate-line-info"})) {
    adapted.emplace_back("-lineinfo");
  }
  // These give the code of one architecture, and no fatbin.
  const bool makes_fatbin = !has({"-ptx", "--ptx", "-cubin", "--cubin", "-ltoir", "--ltoir"});
  std::string architecture;
  bool names_code = false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    // Kerna links device code itself, and nvlink cannot optimise it with the wheels' files.
    if (makes_fatbin && (word == "-dlto" || word == "--dlink-time-opt")) continue;
    const size_t equals = word.find('=');
    Option option{word.substr(0, equals), equals == word.npos ? "" : word.substr(equals + 1)};
    const bool is_pair = option.is("-gencode", "--generate-code");
    const bool is_code = option.is("-code", "--gpu-code");
    if (!is_pair && !is_code && !option.is("-arch", "--gpu-architecture")) {
      adapted.push_back(word);
      continue;
    }
    if (equals == word.npos && i + 1 < arguments.size()) option.value = arguments[++i];
    option.value =
        option.value == "native" ? native_architecture() : raise_architectures(option.value);
    if (makes_fatbin) option.value = std::regex_replace(option.value, std::regex("lto_"), "sm_");
    adapted.push_back(option.name + "=" + option.value);
    const std::string named = virtual_architecture(option.value);
    if (is_pair && makes_fatbin && !named.empty()) {
      adapted.push_back(("-gencode=arch=" + named).append(",code=").append(named));
    }
    if (!is_pair && !is_code) architecture = named;
    names_code |= is_code;
  }
  // Alone, -arch keeps PTX.
  if (names_code && makes_fatbin && !architecture.empty())
    adapted.push_back("-code=" + architecture);
  return adapted;
}

void require_inert(const std::string& path, const char* what) {
  if (path.find_first_of("$`\"\\\n") == std::string::npos) return;
  throw std::runtime_error(std::string("nvcc would hand ") + what + ", " + path +
                           ", to a shell. Use a name with none of $ ` \" and \\.");
}

}  // namespace kerna::cli
