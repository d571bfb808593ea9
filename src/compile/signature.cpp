#include "compile/signature.hpp"

#include <algorithm>

#include "compile/symbols.hpp"
#include "compile/types.hpp"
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

std::string without_spaces(std::string_view name) {
  std::string packed(name);
  std::erase(packed, ' ');
  return packed;
}

// From strict to loose. The first that some kernel meets decides.
enum class Match { symbol, name, spelling, unqualified, template_name };

bool matches(const Signature& kernel, std::string_view wanted, Match match) {
  if (match == Match::symbol) return kernel.symbol == wanted;
  if (match == Match::name) return kernel.name == wanted;
  const std::string packed = without_spaces(wanted.starts_with("::") ? wanted.substr(2) : wanted);
  const Demangled demangled = demangle(kernel.symbol);
  std::vector<std::string> names = kernel.aliases;
  names.insert(names.end(), {kernel.name, demangled.name});
  return std::ranges::any_of(names, [&](std::string_view spelled) {
    const std::string name = without_spaces(
        match == Match::template_name ? without_template_arguments(spelled) : spelled);
    const size_t head = name.size() - std::min(name.size(), packed.size() + 2);
    return name == packed ||
           (match != Match::spelling && name.ends_with("::" + packed) && name.find('<') >= head);
  });
}

std::string list_names(const std::vector<Signature>& kernels) {
  constexpr size_t most = 50;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kernels.size(), most); ++i) {
    names.push_back(lookup_name(kernels, kernels[i]));
  }
  if (kernels.size() > most) names.push_back(text("and {} more", kernels.size() - most));
  return join(names);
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
          .is_const = parameter.access == Access::read_only};
}

Signature signature_from_symbol(const std::string& symbol, const std::vector<uint64_t>& sizes) {
  Signature signature{.symbol = symbol};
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

const Signature& kernel_at(const std::vector<Signature>& kernels, size_t index,
                           std::string_view module_name) {
  if (index < kernels.size()) return kernels[index];
  fail(KERNA_ERROR_INDEX, "kernel number {} is out of range: {} has {}.", index, module_name,
       counted(kernels.size(), "kernel"));
}

const Signature& find_kernel(const std::vector<Signature>& kernels, std::string_view name,
                             std::string_view module_name) {
  for (const Match match :
       {Match::symbol, Match::name, Match::spelling, Match::unqualified, Match::template_name}) {
    std::vector<const Signature*> found;
    for (const Signature& kernel : kernels) {
      if (matches(kernel, name, match)) found.push_back(&kernel);
    }
    if (found.size() == 1) return *found[0];
    if (found.empty()) continue;
    std::vector<std::string> choices;
    choices.reserve(found.size());
    for (const Signature* kernel : found) {
      choices.push_back(text("\"{}\" for {}", lookup_name(kernels, *kernel), describe(*kernel)));
    }
    fail(KERNA_ERROR_NOT_FOUND, "the name \"{}\" is ambiguous in {}; ask for {}.", name,
         module_name, join(choices, ", or "));
  }
  const bool may_be_template = kernels.empty() || name.find('<') != std::string_view::npos;
  fail(KERNA_ERROR_NOT_FOUND, "no kernel \"{}\" in {}; it has{}.{}", name, module_name,
       kernels.empty() ? " no kernels" : ": " + list_names(kernels),
       may_be_template ? " A template is compiled only for the instances that the options name."
                       : "");
}

const std::string& lookup_name(const std::vector<Signature>& kernels, const Signature& kernel) {
  const bool is_overloaded = std::ranges::any_of(kernels, [&](const Signature& other) {
    return other.name == kernel.name && other.symbol != kernel.symbol;
  });
  return is_overloaded ? kernel.symbol : kernel.name;
}

}  // namespace kerna::compile
