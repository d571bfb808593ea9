// Asks the compiler for a kernel's types. Templates put the answers into the template arguments of
// a name, whose mangled form the compiler gives back. The module gets no code or data from this.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compile/signature/signature.hpp"
#include "compile/signature/types.hpp"

namespace kerna::compile {

// A brief probe asks for the types' names alone, which takes a sixth off a small kernel's time in
// the front end. That is enough where the types are C's own.
enum class ProbeDepth { brief, full };

ProbeDepth depth_needed(const std::vector<Declaration>& parameters);

struct TypeProbe {
  // Goes before the user's text, where the user's macros cannot reach it.
  std::string prelude() const;

  // The name expressions for a kernel whose address has this type. Every kernel has as many.
  std::vector<std::string> expressions(const std::string& pointer_type) const;

  // Gives the kernel the types that the symbols of those expressions tell. False if they do not.
  bool apply(Signature& kernel, std::span<const std::string> symbols) const;

  // The same for a variable, which takes a full probe that has member names.
  static std::string variable_expression(const std::string& name);
  Type variable_type(const std::string& symbol) const;

  ProbeDepth depth = ProbeDepth::brief;
  std::vector<std::string> member_names;  // that a full probe asks each struct about
};

}  // namespace kerna::compile
