// Parameters as C spells them, and the types that CUDA C and OpenCL C know by name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compile/signature/signature.hpp"
#include "compile/source/tokens.hpp"

namespace kerna::compile {

// One parameter or struct member: "const float* a".
struct Declaration {
  std::string base;  // "unsigned int", "ns::Pair<float>"; without qualifiers or "struct"
  std::string name;  // may be empty
  bool is_const = false;
  bool is_local = false;  // OpenCL's __local
  unsigned stars = 0;
  bool is_array = false;

  // As a parameter, an array is a pointer, and a pointer to rows points to their elements.
  unsigned indirections() const { return stars == 0 && is_array ? 1 : stars; }
  std::string spelling() const;
};

// Nothing if the tokens are no declaration.
std::optional<Declaration> parse_declaration(Tokens tokens);

// Takes what stands between a function's parentheses.
std::optional<std::vector<Declaration>> parse_parameters(Tokens tokens);

Type scalar_type(kerna_dtype dtype);

// What a pointer to pointers points to.
Type address_type();

// Nothing for a typedef or struct that only the compiler knows.
std::optional<Type> builtin_type(std::string_view name, Dialect dialect);

// Gives a declared parameter its type, which is that of `declaration.base`.
Parameter make_parameter(const Declaration& declaration, const std::optional<Type>& type);

// `known`, with what `declared` adds to it.
Parameter refine(const Parameter& known, const Parameter& declared);

}  // namespace kerna::compile
