// A PTX module as a plain tree. It records what the text says and judges nothing: directives and
// instructions that are new to us are carried like any other. All views point into the text.
// Bodies stay text until they are read, since their trees are some ten times as large.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace kerna::ptx {

// Each with its dot, in the order written: ".global", ".v4", ".f32".
using Modifiers = std::vector<std::string_view>;

bool has(const Modifiers& modifiers, std::string_view modifier);
bool is_among(std::string_view word, std::initializer_list<std::string_view> words);

// 4 for ".f32"; 0 for a modifier that is no type.
uint32_t type_bytes(std::string_view modifier);

struct Operand {
  enum class Kind : uint8_t {
    name,        // %r1, %tid.x, a variable or label; with `offset`, as in table+8
    number,      // 42, -1, 0f3F800000
    address,     // [%rd1+4], or a texture's [%rd1, {%f1, %f2}]
    vector,      // {%f1, %f2}
    list,        // a call's (a, b)
    pair,        // %r1|%p1
    expression,  // anything else; its parts are the names in it
  };

  Kind kind = Kind::expression;
  bool is_negated = false;  // !%p1, -%r1
  std::string_view text;    // a name alone; any other kind whole
  int64_t offset = 0;
  std::vector<Operand> parts;
};

struct Instruction {
  uint32_t line = 0;
  bool is_guard_negated = false;
  std::string_view guard;  // the predicate after @, if any
  std::string_view opcode;
  Modifiers modifiers;
  std::vector<Operand> operands;
};

// A variable, register or parameter.
struct Variable {
  uint32_t line = 0;
  std::string_view name;
  std::string_view space;  // ".global", ".reg", ".param"
  std::string_view type;   // ".f32"; empty if it is new to us
  Modifiers modifiers;     // the rest: ".visible", ".v4", ".ptr"
  uint64_t alignment = 0;
  uint64_t register_count = 0;       // the 4 of %r<4>
  std::vector<uint64_t> dimensions;  // 0 for []
  std::string_view initializer;      // unparsed, since tables run to megabytes

  // 0 if the declaration does not say.
  uint64_t bytes() const;
};

struct Label {
  uint32_t line = 0;
  std::string_view name;
};

struct Directive {
  uint32_t line = 0;
  std::string_view name;       // ".loc"
  std::string_view arguments;  // "1 5 3"
};

// The braces within a body. They stand in line with the rest, so they may nest to any depth.
struct ScopeStart {};
struct ScopeEnd {};

using Statement = std::variant<Instruction, Variable, Label, Directive, ScopeStart, ScopeEnd>;

struct Function {
  uint32_t line = 0;
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;
  Modifiers modifiers;  // ".visible", ".weak"
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::vector<Directive> directives;  // ".maxntid"
  uint32_t body_line = 0;
  std::string_view body;  // with its braces
};

struct Module {
  std::string_view version;  // "8.0"
  std::string_view target;   // "sm_75, debug"
  uint64_t address_bits = 32;
  std::vector<Directive> directives;  // all others
  std::vector<Variable> variables;
  std::vector<Function> functions;
};

// Takes time linear in the text. Fails, naming `name` and the line, only for text whose structure
// is broken.
Module parse(std::string_view text, const std::string& name);

// Likewise, for each statement of a body in turn.
void read_body(const Function& function, const std::string& name,
               const std::function<void(Statement&&)>& take);

}  // namespace kerna::ptx
