#include "compile/cuda/probe.hpp"

#include <algorithm>
#include <charconv>

#include "compile/cuda/layout_probe.hpp"
#include "compile/signature/symbols.hpp"
#include "support/dtype.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr std::string_view report_source = R"(#line 1 "<probe>"
#ifdef __CUDACC_RTC__
template <class> __global__ void __kerna_report();
#else
template <class> __device__ char __kerna_report;
#endif
)";

// The literals of a mangled name: "Ly8E" is 8.
std::vector<uint64_t> numbers_in(const std::string& symbol) {
  std::vector<uint64_t> numbers;
  for (size_t at = symbol.find("Ly"); at != std::string::npos; at = symbol.find("Ly", at + 1)) {
    std::from_chars(&symbol[at + 2], &symbol[symbol.size()], numbers.emplace_back());
  }
  return numbers;
}

std::optional<std::vector<Declaration>> declarations_in(const std::string& symbol) {
  const std::string name = demangle(symbol).name;
  constexpr std::string_view before = "(*)(";
  const size_t start = name.find(before);
  if (start == std::string::npos) return std::nullopt;
  const std::string list = name.substr(0, name.rfind(')')).substr(start + before.size());
  return parse_parameters(tokenize(list));
}

kerna_dtype element_type(uint64_t kind) {
  switch (kind) {
    case 1: return KERNA_INT8;
    case 2: return KERNA_INT16;
    case 4: return KERNA_INT32;
    case 8: return KERNA_INT64;
    case 104: return KERNA_FLOAT32;
    case 108: return KERNA_FLOAT64;
    case 200: return KERNA_RECORD;
    default: return KERNA_UNKNOWN;
  }
}

Type probed_type(uint64_t bytes, uint64_t kind, uint64_t lanes) {
  const kerna_dtype dtype = element_type(kind);
  const bool is_enum = is_integer(dtype) && lanes == 0;
  Type type = is_enum ? scalar_type(dtype)
                      : Type{.scalar = dtype,
                             .is_aggregate = true,
                             .lanes = traits(dtype).bytes == 0 ? 0 : static_cast<uint32_t>(lanes),
                             .bytes = bytes};
  type.is_sign_known = !is_integer(dtype);
  return type;
}

}  // namespace

ProbeDepth depth_needed(const std::vector<Declaration>& parameters) {
  const bool are_plain = std::ranges::all_of(parameters, [](const Declaration& parameter) {
    const std::vector<Token> words = tokenize(parameter.base);
    return !words.empty() && std::ranges::all_of(words, [](const Token& word) {
      return is_one_of(word.text, {"void", "bool", "char", "short", "int", "long", "signed",
                                   "unsigned", "float", "double"});
    });
  });
  return are_plain ? ProbeDepth::brief : ProbeDepth::full;
}

std::string TypeProbe::prelude() const {
  if (depth == ProbeDepth::brief) return std::string(report_source);
  return text("{}{}{}", report_source, embedded_file("compile/cuda/probe_facts.cu"),
              member_names.empty() ? "" : layout_source(member_names));
}

std::vector<std::string> TypeProbe::expressions(const std::string& pointer_type) const {
  std::vector expressions{text("&__kerna_report<{} >", pointer_type)};
  if (depth == ProbeDepth::full) {
    expressions.push_back(text("&__kerna_report<__kerna_facts<{} > >", pointer_type));
    if (!member_names.empty()) {
      expressions.push_back(text("&__kerna_report<__kerna_layouts<{} > >", pointer_type));
    }
  }
  return expressions;
}

std::string TypeProbe::variable_expression(const std::string& name) {
  return text("&__kerna_report<__kerna_layouts<void (*)(decltype(::{})*)> >", name);
}

Type TypeProbe::variable_type(const std::string& symbol) const {
  const std::vector<Type> layouts = read_layouts(numbers_in(symbol), member_names);
  return layouts.size() == 1 && !layouts[0].fields.empty() ? layouts[0] : Type{};
}

bool TypeProbe::apply(Signature& kernel, std::span<const std::string> symbols) const {
  const size_t count = kernel.parameters.size();
  const auto declarations = declarations_in(symbols[0]);
  if (!declarations || declarations->size() != count) return false;
  const bool is_brief = symbols.size() == 1;
  const std::vector<uint64_t> facts = is_brief ? std::vector<uint64_t>() : numbers_in(symbols[1]);
  if (is_brief ? depth_needed(*declarations) != ProbeDepth::brief : facts.size() != 4 * count) {
    return false;
  }
  std::vector<Type> layouts;
  if (symbols.size() > 2) layouts = read_layouts(numbers_in(symbols[2]), member_names);
  for (size_t i = 0; i < count; ++i) {
    const Declaration& declaration = (*declarations)[i];
    std::optional<Type> type = builtin_type(declaration.base, Dialect::cuda);
    if (!is_brief) {
      const uint64_t bytes = facts[i];
      if (!type || type->bytes != bytes) {
        type = bytes == 0 ? Type{} : probed_type(bytes, facts[2 * count + i], facts[3 * count + i]);
        if (layouts.size() == count) type->fields = std::move(layouts[i].fields);
      }
      type->alignment = static_cast<uint32_t>(facts[count + i]);
    }
    const Parameter typed = make_parameter(declaration, type);
    Parameter& parameter = kernel.parameters[i];
    if (typed.bytes == parameter.bytes) parameter = refine(parameter, typed);
  }
  return true;
}

}  // namespace kerna::compile
