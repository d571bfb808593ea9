#include "layers.hpp"

#include "support/dtype.hpp"
#include "support/error.hpp"

using namespace kerna;
using namespace kerna::compile;

namespace {

std::string short_name(kerna_dtype dtype) {
  const std::string name = traits(dtype).name;
  if (dtype == KERNA_BOOL || dtype == KERNA_UNKNOWN) return dtype == KERNA_BOOL ? name : "?";
  return dtype == KERNA_RECORD ? "mixed" : name[0] + name.substr(name.find_first_of("13468"));
}

std::string brief(const Type& type) {
  if (!type.is_aggregate) return short_name(type.scalar);
  if (type.lanes == 0) return text("{{{} {}}}", short_name(type.scalar), type.bytes);
  const bool is_padded = type.lanes * traits(type.scalar).bytes != type.bytes;
  return text("{{{} {}{}}}", type.lanes, short_name(type.scalar),
              is_padded ? text(" in {}", type.bytes) : "");
}

std::string brief(const Parameter& parameter) {
  const char* doubt = parameter.may_be_pointer ? "?" : "";
  switch (parameter.kind) {
    case KERNA_PARAM_POINTER:
      return text("{}{}*", parameter.is_const() ? "const " : "", brief(parameter.type));
    case KERNA_PARAM_TEXTURE: return "texture";
    case KERNA_PARAM_OPAQUE: return text("<{}>{}", parameter.bytes, doubt);
    default: return brief(parameter.type) + doubt;
  }
}

}  // namespace

const Signature& find_kernel(const std::vector<Signature>& kernels, std::string_view name,
                             const char* module_name) {
  return KernelIndex(kernels, module_name).find(name);
}

Toolkit nvrtc_alone() {
  if (find_toolkit(hopper).nvrtc.empty()) skip_because("NVRTC is not installed");
  Toolkit toolkit = find_toolkit(hopper);
  toolkit.nvcc.clear();
  return toolkit;
}

Toolkit with_nvcc() {
  if (find_toolkit(hopper).nvcc.empty()) skip_because("nvcc is not installed");
  return find_toolkit(hopper);
}

Source kernel_file(const char* name) {
  return read_source(text("tests/compile/kernels/{}", name), KERNA_FORMAT_AUTO);
}

std::string failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return text("{}: {}", kerna_status_name(error.status()), error.what());
  }
  return "no error";
}

std::string summary(const Signature& kernel) {
  std::vector<std::string> parts;
  parts.reserve(kernel.parameters.size());
  for (const Parameter& parameter : kernel.parameters) parts.push_back(brief(parameter));
  return join(parts);
}

std::string summary(const Compiled& module, const char* kernel) {
  return summary(find_kernel(module.kernels, kernel, "the module"));
}

void expect_text(const char* file, int line, const std::string& actual,
                 const std::string& expected) {
  if (actual == expected) return;
  harness_report(file, line, "got \"%s\", not \"%s\"", actual.c_str(), expected.c_str());
}
