#include "compile/signature/from_ptx.hpp"

#include <algorithm>

#include "compile/signature/symbols.hpp"
#include "compile/signature/types.hpp"
#include "ptx/parse/module.hpp"
#include "ptx/parse/parameter_use.hpp"
#include "ptx/parse/reach.hpp"
#include "ptx/parse/writes.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

using Role = ptx::ParameterUse::Role;

// Compilers write .u32 for an int too, and .b32 for anything.
kerna_dtype dtype_of(std::string_view type) {
  if (type == ".f16") return KERNA_FLOAT16;
  if (type == ".f32") return KERNA_FLOAT32;
  if (type == ".f64") return KERNA_FLOAT64;
  if (!type.starts_with(".u") && !type.starts_with(".s")) return KERNA_UNKNOWN;
  switch (ptx::type_bytes(type)) {
    case 1: return KERNA_INT8;
    case 2: return KERNA_INT16;
    case 4: return KERNA_INT32;
    case 8: return KERNA_INT64;
    default: return KERNA_UNKNOWN;
  }
}

Parameter to_parameter(const ptx::Variable& declared, const ptx::ParameterUse& use,
                       bool is_unwritten) {
  Parameter parameter{.spelling = declared.type.empty() ? ".param" : std::string(declared.type),
                      .bytes = declared.bytes()};
  if (parameter.bytes == 0) return parameter;
  if (parameter.bytes != ptx::type_bytes(declared.type) || !declared.dimensions.empty()) {
    parameter.kind = KERNA_PARAM_STRUCT;
    parameter.spelling += text("[{}]", parameter.bytes / ptx::type_bytes(declared.type));
    parameter.type = {.is_aggregate = true,
                      .alignment = static_cast<uint32_t>(declared.alignment),
                      .bytes = parameter.bytes};
    return parameter;
  }
  const kerna_dtype dtype = dtype_of(declared.type);
  const bool may_be_address = parameter.bytes == sizeof(uint64_t) && dtype != KERNA_FLOAT64;
  if (may_be_address) {
    parameter.access = is_unwritten             ? Mutability::never_written
                       : use.is_written_through ? Mutability::writable
                                                : Mutability::unknown;
  }
  if (!use.sampled_as.empty()) {
    parameter.texels = use.sampled_as == ".f32" ? Texels::floats : Texels::integers;
  }
  if (may_be_address && use.role == Role::texture) {
    parameter.kind = KERNA_PARAM_TEXTURE;
    parameter.spelling = "cudaTextureObject_t";
    parameter.accessed_as = dtype_of(use.sampled_at);
  } else if (may_be_address && use.role == Role::surface) {
    parameter.kind = KERNA_PARAM_TEXTURE;
    parameter.spelling = "cudaSurfaceObject_t";
    parameter.access = Mutability::writable;
  } else if (may_be_address &&
             (use.role == Role::pointer || ptx::has(declared.modifiers, ".ptr"))) {
    parameter.kind = KERNA_PARAM_POINTER;
    parameter.spelling += " .ptr";
    if (use.accessed_as == ".f32" || use.accessed_as == ".f64") {
      parameter.accessed_as = dtype_of(use.accessed_as);
    }
  } else {
    parameter.may_be_pointer = may_be_address && use.role != Role::number;
    if (dtype != KERNA_UNKNOWN) {
      parameter.kind = KERNA_PARAM_SCALAR;
      parameter.type = scalar_type(dtype);
      parameter.type.is_sign_known = declared.type.starts_with(".f");
    }
  }
  return parameter;
}

Signature signature_of(const ptx::Function& kernel, const std::vector<bool>& unwritten,
                       const std::string& name) {
  Signature signature{.symbol = std::string(kernel.name)};
  const std::vector<ptx::ParameterUse> uses = ptx::find_parameter_uses(kernel, name);
  for (size_t i = 0; i < uses.size(); ++i) {
    signature.parameters.push_back(to_parameter(kernel.parameters[i], uses[i], unwritten[i]));
  }
  apply_symbol(signature);
  return signature;
}

// `kernels` has the signature of each kernel that the module defines, in order.
void add_reach(const ptx::Module& module, const std::string& name,
               std::vector<Signature>& kernels) {
  std::vector<Signature*> signatures;
  Signature* next = kernels.data();
  for (const ptx::Function& function : module.functions) {
    signatures.push_back(function.is_kernel && function.is_defined ? next++ : nullptr);
  }
  const auto is_pointer = [&](size_t function, size_t index) {
    Signature* kernel = signatures[function];
    if (!kernel || kernel->parameters[index].kind != KERNA_PARAM_POINTER) return false;
    kernel->reach.bases.push_back(static_cast<uint32_t>(index));
    return true;
  };
  const std::vector<bool> verdicts = ptx::find_self_contained(module, name, is_pointer);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (signatures[i]) signatures[i]->reach.is_known = verdicts[i];
  }
}

}  // namespace

bool is_internal_variable(std::string_view variable) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"$", "__unnamed_", "__cudart_", "__kerna_",
                                              "cuda::", "cub::", "thrust::"},
      [&](std::string_view prefix) { return variable.starts_with(prefix); });
}

Compiled from_ptx(std::string ptx, const std::string& name) {
  Compiled compiled;
  const ptx::Module module = ptx::parse(ptx, name);
  const std::vector<std::vector<bool>> unwritten = ptx::find_unwritten_parameters(module, name);
  const std::vector<ptx::LaunchNeeds> needs = ptx::find_launch_needs(module, name);
  for (size_t i = 0; i < module.functions.size(); ++i) {
    const ptx::Function& function = module.functions[i];
    if (function.is_kernel && function.is_defined) {
      compiled.kernels.push_back(signature_of(function, unwritten[i], name));
      compiled.kernels.back().needs = needs[i];
    }
  }
  add_reach(module, name, compiled.kernels);
  for (const ptx::Variable& variable : module.variables) {
    const bool is_constant = variable.space == ".const";
    if ((is_constant || variable.space == ".global") && !ptx::has(variable.modifiers, ".extern")) {
      const std::string symbol(variable.name);
      const std::string plain = demangle(symbol).name;
      if (!is_internal_variable(plain)) compiled.variables.push_back({symbol, plain, is_constant});
    }
  }
  // These can only be in comments and file names, but the driver refuses them even there.
  std::ranges::replace_if(
      ptx, [](char c) { return static_cast<unsigned char>(c) >= 0x80; }, '?');
  compiled.image = std::move(ptx);
  return compiled;
}

}  // namespace kerna::compile
