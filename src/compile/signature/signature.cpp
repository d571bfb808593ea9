#include "compile/signature/signature.hpp"

#include "compile/signature/symbols.hpp"
#include "compile/signature/types.hpp"
#include "support/dtype.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

std::string describe(const Parameter& parameter) {
  return parameter.name.empty() ? parameter.spelling : parameter.spelling + " " + parameter.name;
}

bool scalars_disagree(const Type& known, const Type& declared) {
  const auto is_number = [](const Type& type) { return traits(type.scalar).bytes != 0; };
  return is_number(known) && is_number(declared) &&
         !are_interchangeable(known.scalar, declared.scalar);
}

bool surely_disagree(const Parameter& known, const Parameter& declared) {
  if (declared.kind == KERNA_PARAM_OPAQUE) return false;
  if (known.bytes != 0 && known.bytes != declared.bytes) return true;
  if (known.kind == KERNA_PARAM_OPAQUE) return false;
  if (known.kind == KERNA_PARAM_TEXTURE && declared.kind == known.kind) {
    return (known.access == Mutability::writable) != (declared.access == Mutability::writable);
  }
  if (known.kind == declared.kind) return scalars_disagree(known.type, declared.type);
  if (declared.kind == KERNA_PARAM_POINTER || declared.kind == KERNA_PARAM_TEXTURE) {
    return !known.may_be_pointer;
  }
  // PTX passes a __half as an array of two bytes, like any struct.
  return !(known.kind == KERNA_PARAM_STRUCT && known.type.scalar == KERNA_UNKNOWN &&
           declared.kind == KERNA_PARAM_SCALAR);
}

// Whether the compiler has already said more than a declaration can.
bool is_fully_typed(const Parameter& known, Dialect dialect) {
  if (dialect == Dialect::opencl) return known.type.bytes != 0 || known.texture_dims != 0;
  return known.kind == KERNA_PARAM_POINTER && known.type.bytes != 0;
}

}  // namespace

std::string describe(const Signature& signature) {
  std::vector<std::string> parameters;
  for (const Parameter& parameter : signature.parameters) parameters.push_back(describe(parameter));
  return text("{}({})", signature.name, join(parameters));
}

kerna_param_info info_of(const Parameter& parameter) {
  return {.name = parameter.name.c_str(),
          .type = parameter.spelling.c_str(),
          .kind = parameter.kind,
          .dtype = parameter.type.scalar,
          .bytes = parameter.bytes,
          .is_const = parameter.is_const()};
}

Signature signature_from_symbol(const std::string& symbol, const std::vector<uint64_t>& sizes) {
  Signature signature{.symbol = symbol, .needs = {.early_start = ptx::EarlyStart::on_request}};
  for (const uint64_t bytes : sizes) {
    signature.parameters.push_back({.spelling = counted(bytes, "byte"), .bytes = bytes});
  }
  apply_symbol(signature);
  return signature;
}

Signature declare(const Signature& known, std::string_view parameters) {
  const std::vector<Token> all = tokenize(parameters);
  const auto declarations = parse_parameters(without_parentheses(all));
  if (!declarations) {
    fail(KERNA_ERROR_VALUE,
         "cannot read \"{}\" as the parameters of {}; write them in C, as in "
         "\"const float* a, int n\".",
         parameters, known.name);
  }
  if (declarations->size() != known.parameters.size()) {
    fail(KERNA_ERROR_TYPE, "{} has {}, but the declaration \"{}\" has {}.", describe(known),
         counted(known.parameters.size(), "parameter"), parameters, declarations->size());
  }
  Signature declared = known;
  for (size_t i = 0; i < declarations->size(); ++i) {
    const Declaration& declaration = (*declarations)[i];
    Parameter typed = make_parameter(declaration, builtin_type(declaration.base, known.dialect));
    Parameter& parameter = declared.parameters[i];
    if (parameter.kind == KERNA_PARAM_LOCAL && typed.kind == KERNA_PARAM_POINTER) {
      typed.kind = KERNA_PARAM_LOCAL;
    }
    if (surely_disagree(parameter, typed)) {
      fail(KERNA_ERROR_TYPE, "{}: parameter {} is {}, so it cannot be declared as {}.",
           describe(known), i + 1, describe(parameter), describe(typed));
    }
    if (is_fully_typed(parameter, known.dialect)) {
      if (!typed.name.empty()) parameter.name = typed.name;
    } else {
      typed.is_constant_memory = parameter.is_constant_memory;
      parameter = refine(parameter, typed);
    }
  }
  return declared;
}

}  // namespace kerna::compile
