// kerna inspect, and kerna compile
#include <array>
#include <filesystem>
#include <kerna/kerna.hpp>
#include <optional>

#include "commands.hpp"
#include "json.hpp"
#include "names.hpp"
#include "output.hpp"
#include "system.hpp"

namespace kerna::cli {
namespace {

// One byte past the library's limit, which it then refuses.
constexpr size_t max_piped_bytes = (size_t{256} << 20) + 1;

// The FILE of a request, with its options.
class Input {
 public:
  explicit Input(const Request& request)
      : path_(request.file),
        options_{.format = static_cast<Format>(format_named(request.language)),
                 .name = "<stdin>",
                 .include_dirs = request.include_dirs,
                 .defines = request.defines,
                 .options = request.compiler_options,
                 .instances = request.instances,
                 .skip_cache = request.skip_cache} {
    if (path_ == "-") piped_ = read_standard_input(max_piped_bytes);
    if (!request.architecture.empty()) {
      options_.options.push_back("-arch=compute_" + request.architecture);
    }
  }

  Code code() const {
    return piped_ ? Code::compile(*piped_, options_) : Code::load(path_, options_);
  }

  Module module(Device device) const {
    const Context context = default_context(device);
    return piped_ ? Module::compile(context, *piped_, options_)
                  : Module::load(context, path_, options_);
  }

 private:
  std::string path_;
  std::optional<std::string> piped_;
  ModuleOptions options_;
};

class Listing {
 public:
  explicit Listing(const Code& code) {
    const kerna_code_info info = code.info();
    start(info, nullptr);
    for (uint32_t index = 0; index < info.function_count; ++index) {
      add(code.function_info(index), [&](uint32_t i) { return code.param(index, i); });
    }
  }

  Listing(const Module& module, Device device, bool shows_limits) : shows_limits_(shows_limits) {
    start(module.info(), device.info().id);
    for (const std::string& name : module.function_names()) {
      const Function function = module[name];
      add(function.info(), [&](uint32_t i) { return function.param(i); });
    }
  }

  const std::string& lines() const { return lines_; }

  Json json() const {
    Json all = facts_;
    all["kernels"] = kernels_;
    return all;
  }

 private:
  void start(const auto& info, const char* device) {
    facts_ = {{"file", info.name},
              {"language", format_name(info.format)},
              {"device", text_or_null(device)},
              {"from_cache", info.from_cache != 0},
              {"log", info.log}};
    print_diagnostic(info.log);
    if (info.function_count != 0) return;
    print_diagnostic(std::string("kerna: ") + info.name + " has no kernels." +
                     (info.format == KERNA_FORMAT_CUDA ? " A template needs an --instance." : ""));
  }

  void add(const kerna_function_info& kernel, const auto& parameter_at) {
    std::vector<Json> parameters;
    for (uint32_t i = 0; i < kernel.param_count; ++i) {
      const kerna_param_info parameter = parameter_at(i);
      const bool is_typed = parameter.dtype != KERNA_UNKNOWN;
      parameters.push_back(Json::object(
          {{"name", parameter.name},
           {"type", parameter.type},
           {"kind", kind_name(parameter.kind)},
           {"dtype", text_or_null(is_typed ? kerna_dtype_name(parameter.dtype) : nullptr)},
           {"bytes", parameter.bytes},
           {"is_const", parameter.is_const != 0}}));
    }
    Json members{{"name", kernel.name},
                 {"symbol", kernel.symbol},
                 {"signature", kernel.signature},
                 {"parameters", parameters}};
    lines_.append(kernel.signature).append("\n");
    if (shows_limits_) {
      members.update({{"registers", kernel.registers},
                      {"max_block_threads", kernel.max_block_threads},
                      {"static_shared_bytes", kernel.static_shared_bytes},
                      {"max_dynamic_shared_bytes", kernel.max_dynamic_shared_bytes},
                      {"private_bytes", kernel.private_bytes}});
      lines_ += "  up to " + count_of(kernel.max_block_threads, "thread", "threads") +
                " in a block, " + readable_size(kernel.static_shared_bytes) + " shared, " +
                readable_size(kernel.private_bytes) + " private";
      if (kernel.registers != 0)
        lines_ += ", " + count_of(kernel.registers, "register", "registers");
      lines_ += '\n';
    }
    kernels_.push_back(std::move(members));
  }

  bool shows_limits_ = false;
  Json facts_;
  std::vector<Json> kernels_;
  std::string lines_;
};

// For what only a driver can read: the first device that takes its language.
Listing list_on_any_device(const Input& input, const Error& without_device) {
  for (const Device device : devices()) {
    Module module;
    try {
      module = input.module(device);
    } catch (const Error& error) {
      if (error.status() == KERNA_ERROR_UNSUPPORTED) continue;
      throw;
    }
    return {module, device, false};
  }
  throw std::runtime_error(std::string(without_device.what()) +
                           " No device here takes it; see kerna doctor.");
}

Listing list_kernels(const Input& input, const std::string& device_name) {
  if (!device_name.empty()) {
    const Device chosen = device(device_name);
    return {input.module(chosen), chosen, true};
  }
  try {
    return Listing(input.code());
  } catch (const Error& error) {
    if (error.status() != KERNA_ERROR_UNSUPPORTED) throw;
    return list_on_any_device(input, error);
  }
}

std::string extension_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return extension;
}

// A file is loaded by its extension, so PTX under such a name would be refused later.
void refuse_name_of_binary(const std::string& output) {
  const std::string extension = extension_of(output);
  if (extension != ".cubin" && extension != ".fatbin") return;
  throw std::runtime_error("cannot write " + output +
                           ": kerna compile makes PTX. Name a .ptx file, or use nvcc -" +
                           extension.substr(1) + ".");
}

// The source's headers are inputs too, and a slip of the hand must cost no source at all.
void refuse_to_overwrite_source(const std::string& input, const std::string& output) {
  std::error_code no_file;
  if (!std::filesystem::is_regular_file(output, no_file)) return;
  const std::string extension = extension_of(std::filesystem::canonical(output));
  constexpr std::array<std::string_view, 11> sources{".c", ".cc",  ".cl",  ".cpp", ".cu", ".cuh",
                                                     ".h", ".hpp", ".hxx", ".inc", ".inl"};
  const bool is_input =
      std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, output, no_file);
  if (is_input || std::find(sources.begin(), sources.end(), extension) != sources.end()) {
    throw std::runtime_error("cannot write " + output + ": it is " +
                             (is_input ? "the input" : "a source file") +
                             ". Name a .ptx file after -o.");
  }
}

}  // namespace

int inspect_file(const Request& request) {
  const Listing listing = list_kernels(Input(request), request.device);
  print(request.wants_json ? document(listing.json()) : listing.lines());
  return 0;
}

int compile_file(const Request& request) {
  const bool writes_file = !request.output.empty() && request.output != "-";
  refuse_name_of_binary(request.output);
  if (writes_file) refuse_to_overwrite_source(request.file, request.output);
  const Code code = Input(request).code();
  const kerna_code_info info = code.info();
  if (info.format != KERNA_FORMAT_CUDA) {
    throw std::runtime_error(std::string("cannot compile ") + info.name + ": it is " +
                             format_name(info.format) +
                             " already, not CUDA C. For its kernels, see kerna inspect.");
  }
  const Listing listing(code);
  if (writes_file) write_whole_file(request.output, info.ptx);
  if (request.wants_json) {
    Json all = listing.json();
    all["ptx"] = info.ptx;
    print(document(std::move(all)));
  } else if (!writes_file) {
    print(info.ptx);
  }
  return 0;
}

}  // namespace kerna::cli
