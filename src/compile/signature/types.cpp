#include "compile/signature/types.hpp"

#include <algorithm>

#include "support/dtype.hpp"

namespace kerna::compile {
namespace {

struct NamedScalar {
  std::string_view name;
  kerna_dtype dtype;
  bool has_vectors = false;
};

constexpr NamedScalar named_scalars[] = {
    {"float", KERNA_FLOAT32, true},
    {"double", KERNA_FLOAT64, true},
    {"char", KERNA_INT8, true},
    {"short", KERNA_INT16, true},
    {"int", KERNA_INT32, true},
    {"long", KERNA_INT64, true},
    {"longlong", KERNA_INT64, true},
    {"uchar", KERNA_UINT8, true},
    {"ushort", KERNA_UINT16, true},
    {"uint", KERNA_UINT32, true},
    {"ulong", KERNA_UINT64, true},
    {"ulonglong", KERNA_UINT64, true},
    {"half", KERNA_FLOAT16, true},
    {"__half", KERNA_FLOAT16, true},
    {"nv_bfloat16", KERNA_BFLOAT16, true},
    {"__nv_bfloat16", KERNA_BFLOAT16, true},
    {"bool", KERNA_BOOL},
    {"signed char", KERNA_INT8},
    {"long long", KERNA_INT64},
    {"unsigned char", KERNA_UINT8},
    {"unsigned short", KERNA_UINT16},
    {"unsigned int", KERNA_UINT32},
    {"unsigned long", KERNA_UINT64},
    {"unsigned long long", KERNA_UINT64},
    {"int8_t", KERNA_INT8},
    {"int16_t", KERNA_INT16},
    {"int32_t", KERNA_INT32},
    {"int64_t", KERNA_INT64},
    {"uint8_t", KERNA_UINT8},
    {"uint16_t", KERNA_UINT16},
    {"uint32_t", KERNA_UINT32},
    {"uint64_t", KERNA_UINT64},
    {"size_t", KERNA_UINT64},
    {"uintptr_t", KERNA_UINT64},
    {"ptrdiff_t", KERNA_INT64},
    {"intptr_t", KERNA_INT64},
};

bool is_qualifier(std::string_view word) {
  return is_one_of(word, {"volatile", "restrict", "__restrict", "__restrict__", "__grid_constant__",
                          "register", "struct", "class", "union", "enum", "typename", "__global",
                          "__private", "__read_only", "__write_only"});
}

bool is_integer_word(std::string_view word) {
  return is_one_of(word, {"signed", "unsigned", "char", "short", "int", "long", "__int128"});
}

// One spelling for each integer type, whatever the order of its words.
std::string integer_name(const std::vector<std::string_view>& words) {
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  const std::string sign = count("unsigned") != 0 ? "unsigned " : "";
  if (count("char") != 0) return count("signed") != 0 ? "signed char" : sign + "char";
  if (count("short") != 0) return sign + "short";
  if (count("__int128") != 0) return sign + "__int128";
  if (count("long") != 0) return sign + (count("long") == 1 ? "long" : "long long");
  return sign + "int";
}

// Where a name such as "ns::Pair<float>::type" ends.
size_t end_of_type_name(Tokens tokens, size_t start) {
  size_t end = start + (tokens[start] == "::" ? 1 : 0);
  while (end < tokens.size() && tokens[end].is_name()) {
    ++end;
    if (end < tokens.size() && tokens[end] == "<") end = closing_bracket(tokens, end) + 1;
    if (end >= tokens.size() || tokens[end] != "::") break;
    ++end;
  }
  return std::min(end, tokens.size());
}

Type vector_type(kerna_dtype dtype, uint32_t lanes, Dialect dialect) {
  const uint32_t item = traits(dtype).bytes;
  Type type{
      .scalar = dtype, .is_aggregate = true, .lanes = lanes, .fields = {{"", 0, lanes, dtype}}};
  if (dialect == Dialect::opencl) {
    type.alignment = item * (lanes == 3 ? 4 : lanes);
    type.bytes = type.alignment;
  } else {
    type.alignment = lanes == 3 ? item : std::min(item * lanes, 16U);
    type.bytes = item * lanes;
  }
  return type;
}

std::optional<Type> cuda_struct_type(std::string_view name) {
  if (name == "dim3") return vector_type(KERNA_UINT32, 3, Dialect::cuda);
  const bool is_library = name.starts_with("cuda::std::") || name.starts_with("thrust::");
  if (is_one_of(name, {"cuComplex", "cuFloatComplex"}) ||
      (is_library && name.ends_with("::complex<float>"))) {
    return vector_type(KERNA_FLOAT32, 2, Dialect::cuda);
  }
  if (name == "cuDoubleComplex" || (is_library && name.ends_with("::complex<double>"))) {
    return vector_type(KERNA_FLOAT64, 2, Dialect::cuda);
  }
  return std::nullopt;
}

}  // namespace

std::string Declaration::spelling() const {
  const bool shows_const = is_const && indirections() != 0;
  return (is_local ? "__local " : "") + ((shows_const ? "const " : "") + base) +
         std::string(indirections(), '*');
}

std::optional<Declaration> parse_declaration(Tokens tokens) {
  Declaration declared;
  std::vector<std::string_view> integer_words;
  size_t open_parentheses = 0;
  for (size_t i = 0; i < tokens.size() && tokens[i] != "="; ++i) {
    const std::string_view word = tokens[i].text;
    const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1].text : "";
    const bool has_base = !declared.base.empty() || !integer_words.empty();
    if (is_qualifier(word) || (word == "global" && !has_base)) continue;
    if (word == "const" || word == "__constant" || (word == "constant" && !has_base)) {
      declared.is_const |= declared.stars == 0;
    } else if (word == "__local" || (word == "local" && !has_base)) {
      declared.is_local = true;
    } else if (is_one_of(word, {"__attribute__", "alignas", "__align__"}) && next == "(") {
      i = closing_bracket(tokens, i + 1);
    } else if (is_integer_word(word) && declared.base.empty()) {
      integer_words.push_back(word);
    } else if (!has_base && (tokens[i].is_name() || word == "::")) {
      const size_t end = end_of_type_name(tokens, i);
      declared.base = spell(tokens.subspan(i, end - i));
      i = end - 1;
    } else if (word == "[") {
      declared.is_array |= next != "[";
      i = closing_bracket(tokens, i);
    } else if (has_base && (word == "*" || word == "&")) {
      ++declared.stars;
    } else if (has_base && word == "(" && next == "*") {
      ++open_parentheses;
    } else if (word == ")" && open_parentheses != 0) {
      --open_parentheses;
      if (next == "(") return Declaration{.base = "void", .name = declared.name, .stars = 1};
    } else if (tokens[i].is_name() && declared.name.empty()) {
      declared.name = word;
    } else {
      return std::nullopt;
    }
  }
  if (!integer_words.empty()) declared.base = integer_name(integer_words);
  if (declared.base.empty() || open_parentheses != 0) return std::nullopt;
  return declared;
}

std::optional<std::vector<Declaration>> parse_parameters(Tokens tokens) {
  std::vector<Declaration> parameters;
  if (tokens.size() == 1 && tokens[0] == "void") return parameters;
  for (const Tokens part : split(tokens, ",")) {
    std::optional<Declaration> declared = parse_declaration(part);
    if (!declared) return std::nullopt;
    parameters.push_back(std::move(*declared));
  }
  return parameters;
}

Type scalar_type(kerna_dtype dtype) {
  const uint32_t bytes = traits(dtype).bytes;
  return {.scalar = dtype, .lanes = 1, .alignment = bytes, .bytes = bytes};
}

Type address_type() {
  Type type = scalar_type(KERNA_UINT64);
  type.is_sign_known = false;
  return type;
}

std::optional<Type> builtin_type(std::string_view name, Dialect dialect) {
  if (name == "void") return Type{};
  if (dialect == Dialect::cuda) {
    if (auto type = cuda_struct_type(name)) return type;
    if (name.starts_with("std::")) name.remove_prefix(5);
  }
  for (const NamedScalar& scalar : named_scalars) {
    if (!name.starts_with(scalar.name)) continue;
    const std::string_view lanes = name.substr(scalar.name.size());
    if (lanes.empty()) return scalar_type(scalar.dtype);
    if (scalar.has_vectors &&
        (dialect == Dialect::opencl ? is_one_of(lanes, {"2", "3", "4", "8", "16"})
                                    : is_one_of(lanes, {"1", "2", "3", "4", "4_16a", "4_32a"}))) {
      Type type =
          vector_type(scalar.dtype, static_cast<uint32_t>(std::stoi(std::string(lanes))), dialect);
      if (lanes == "4_32a") type.alignment = 32;
      return type;
    }
  }
  return std::nullopt;
}

Parameter make_parameter(const Declaration& declaration, const std::optional<Type>& type) {
  Parameter parameter{.name = declaration.name, .spelling = declaration.spelling()};
  if (declaration.indirections() != 0) {
    parameter.kind = declaration.is_local ? KERNA_PARAM_LOCAL : KERNA_PARAM_POINTER;
    parameter.bytes = sizeof(uint64_t);
    const bool is_direct = declaration.indirections() == 1;
    parameter.access =
        declaration.is_const && is_direct ? Mutability::read_only : Mutability::writable;
    if (!is_direct) {
      parameter.type = address_type();
    } else if (type && declaration.base != "char") {
      parameter.type = *type;
    }
  } else if (is_one_of(declaration.base, {"cudaTextureObject_t", "CUtexObject"})) {
    parameter.kind = KERNA_PARAM_TEXTURE;
    parameter.bytes = sizeof(uint64_t);
    parameter.access = Mutability::read_only;
  } else if (is_one_of(declaration.base, {"cudaSurfaceObject_t", "CUsurfObject"})) {
    parameter.kind = KERNA_PARAM_TEXTURE;
    parameter.bytes = sizeof(uint64_t);
    parameter.access = Mutability::writable;
  } else if (type && type->bytes != 0) {
    parameter.kind = type->is_aggregate ? KERNA_PARAM_STRUCT : KERNA_PARAM_SCALAR;
    parameter.bytes = type->bytes;
    parameter.type = *type;
  }
  return parameter;
}

Parameter refine(const Parameter& known, const Parameter& declared) {
  // A mangled name shows a texture object as the integer that it is.
  const bool adds_no_type = declared.kind == KERNA_PARAM_OPAQUE ||
                            (known.kind == KERNA_PARAM_TEXTURE && declared.bytes == known.bytes &&
                             declared.kind == KERNA_PARAM_SCALAR);
  Parameter refined = adds_no_type ? known : declared;
  refined.name = declared.name.empty() ? known.name : declared.name;
  refined.texels = known.texels;
  if (known.kind == KERNA_PARAM_TEXTURE) refined.accessed_as = known.accessed_as;
  if (known.kind != KERNA_PARAM_TEXTURE) refined.spelling = declared.spelling;
  if (refined.kind == KERNA_PARAM_POINTER && known.access != Mutability::unknown) {
    refined.access = known.access;
  }
  return refined;
}

}  // namespace kerna::compile
