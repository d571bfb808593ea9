// Builds the tree of module.hpp from tokens.
#include <algorithm>

#include "ptx/limits.hpp"
#include "ptx/parse/lexer.hpp"
#include "ptx/parse/module.hpp"
#include "ptx/parse/operands.hpp"
#include "support/text.hpp"

namespace kerna::ptx {
namespace {

bool is_among(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, token.text) != words.end();
}

bool is_space(const Token& token) {
  return is_among(token, {".reg", ".param", ".local", ".shared", ".global", ".const", ".tex"}) ||
         token.text.starts_with(".shared::") || token.text.starts_with(".param::");
}

bool is_linkage(const Token& token) {
  return is_among(token, {".visible", ".extern", ".weak", ".common"});
}

bool is_opener(const Token& token) { return is_among(token, {"(", "[", "{"}); }
bool is_closer(const Token& token) { return is_among(token, {")", "]", "}"}); }

class Parser {
 public:
  explicit Parser(const Lexer& lexer) : lexer_(lexer) {}

  Module parse_module() {
    Module module;
    if (!lexer_.take_if(".version")) {
      lexer_.refuse(peek().line, "this is not PTX, which starts with a .version directive");
    }
    module.version = lexer_.take().text;
    while (peek().kind != Token::Kind::end) {
      const Modifiers linkage = parse_linkage();
      if (peek() == ".entry" || peek() == ".func") {
        module.functions.push_back(parse_function(linkage));
      } else if (is_space(peek())) {
        parse_variables(linkage, [&](Variable&& variable) {
          count_declaration(variable);
          module.variables.push_back(std::move(variable));
        });
      } else if (lexer_.take_if(".target")) {
        module.target = parse_list();
      } else if (lexer_.take_if(".address_size")) {
        module.address_bits = parse_count();
      } else if (is_closer(peek())) {
        lexer_.refuse(peek().line, text("this \"{}\" closes nothing", peek().text));
      } else if (!lexer_.take_if(";")) {
        count_declaration();
        module.directives.push_back(parse_directive());
      }
    }
    return module;
  }

  void parse_body(const std::function<void(Statement&&)>& take) {
    const uint32_t first_line = lexer_.take().line;
    for (size_t depth = 1;;) {
      if (peek().kind == Token::Kind::name || peek() == "@") {
        take(parse_instruction_or_label());
      } else if (lexer_.take_if("{")) {
        ++depth;
        take(ScopeStart{});
      } else if (lexer_.take_if("}")) {
        if (--depth == 0) break;
        take(ScopeEnd{});
      } else if (is_space(peek()) || is_linkage(peek())) {
        const Modifiers linkage = parse_linkage();
        is_space(peek()) ? parse_variables(linkage, take) : take(parse_directive());
      } else if (peek().kind == Token::Kind::end) {
        lexer_.refuse(first_line, "this \"{\" is never closed");
      } else if (!lexer_.take_if(";")) {
        take(parse_directive());
      }
    }
    if (peek().kind != Token::Kind::end) {
      lexer_.refuse(lexer_.last().line, "this \"}\" closes another kind of bracket");
    }
  }

 private:
  const Token& peek() const { return lexer_.peek(); }

  // Real variables have a few modifiers and one dimension. One with many weighs more.
  void count_declaration(const Variable& variable = {}) {
    declarations_ += 1 + (variable.modifiers.size() + variable.dimensions.size()) / 4;
    if (declarations_ <= max_declarations) return;
    lexer_.refuse(peek().line,
                  text("a module may declare {} functions, parameters and variables, and no more",
                       max_declarations));
  }

  void take_modifier(Modifiers& modifiers) {
    if (modifiers.size() == max_modifiers) {
      lexer_.refuse(peek().line,
                    text("a statement may have {} modifiers, and no more", max_modifiers));
    }
    modifiers.push_back(lexer_.take().text);
  }

  Modifiers parse_linkage() {
    Modifiers linkage;
    while (is_linkage(peek())) take_modifier(linkage);
    return linkage;
  }

  // Takes one token, or a whole bracket.
  void skip_group() {
    const Token first = lexer_.take();
    for (size_t depth = is_opener(first) ? 1 : 0; depth != 0;) {
      const Token token = lexer_.take();
      if (token.kind == Token::Kind::end) {
        lexer_.refuse(first.line, text("this \"{}\" is never closed", first.text));
      }
      if (token.kind != Token::Kind::punctuation) continue;
      if (is_opener(token)) ++depth;
      if (is_closer(token)) --depth;
    }
  }

  // Takes tokens up to one of `ends`, or a bracket that was opened before them.
  std::string_view skip_until(std::initializer_list<std::string_view> ends) {
    const char* start = peek().text.data();
    while (peek().kind != Token::Kind::end && !is_closer(peek()) && !is_among(peek(), ends))
      skip_group();
    return lexer_.text_since(start);
  }

  void expect(std::string_view word) {
    if (!lexer_.take_if(word)) lexer_.refuse(lexer_.last().line, text("a \"{}\" is missing", word));
  }

  // "256, 1, 1".
  std::string_view parse_list() {
    const char* start = peek().text.data();
    if (peek().kind != Token::Kind::dotted && peek().kind != Token::Kind::punctuation) {
      do {
        lexer_.take();
      } while (lexer_.take_if(","));
    }
    return lexer_.text_since(start);
  }

  uint64_t parse_count() { return integer_value(lexer_.take().text).value_or(0); }

  // Line ends mean nothing in PTX, but they are all there is to go by for a directive that is new.
  Directive parse_directive() {
    const Token name = peek();
    skip_group();
    const char* start = peek().text.data();
    if (name == ".loc" || name == ".file") {
      while (peek().kind == Token::Kind::number || peek().kind == Token::Kind::string)
        lexer_.take();
      while (lexer_.take_if(",")) {  // "function_name label+4", "inlined_at 1 2 3"
        if (lexer_.take() == "function_name") lexer_.take();
        while (peek().kind == Token::Kind::number || peek() == "+") lexer_.take();
      }
    } else if (name == ".section") {
      skip_until({"{"});
      skip_group();
    } else if (is_among(name, {".pragma", ".alias", ".branchtargets", ".calltargets",
                               ".callprototype"})) {
      skip_until({";"});
    } else {
      while (peek().kind != Token::Kind::end && peek() != ";" && !is_closer(peek()) &&
             (peek().line == lexer_.last().line || lexer_.last() == "," || is_opener(peek()))) {
        skip_group();
      }
    }
    const Directive directive{name.line, name.text, lexer_.text_since(start)};
    lexer_.take_if(";");
    return directive;
  }

  // All that stands before a variable's name.
  Variable parse_variable_type(const Modifiers& linkage) {
    Variable variable{.line = peek().line, .space = lexer_.take().text, .modifiers = linkage};
    while (peek().kind == Token::Kind::dotted) {
      if (lexer_.take_if(".align")) {
        variable.alignment = parse_count();
      } else if (type_bytes(peek().text) != 0 ||
                 is_among(peek(), {".pred", ".texref", ".samplerref", ".surfref"})) {
        variable.type = lexer_.take().text;
      } else {
        take_modifier(variable.modifiers);
        if (peek() == "(" || peek().kind == Token::Kind::number)
          skip_group();  // .attribute(.managed)
      }
    }
    return variable;
  }

  Variable parse_declarator(Variable variable) {
    if (peek().kind != Token::Kind::name)
      lexer_.refuse(peek().line, "this declaration lacks a name");
    variable.name = lexer_.take().text;
    if (lexer_.take_if("<")) {
      variable.register_count = parse_count();
      expect(">");
    }
    while (lexer_.take_if("[")) {
      if (variable.dimensions.size() == max_dimensions) {
        lexer_.refuse(variable.line,
                      text("an array may have {} dimensions, and no more", max_dimensions));
      }
      variable.dimensions.push_back(integer_value(skip_until({";"})).value_or(0));
      expect("]");
    }
    if (lexer_.take_if("=")) variable.initializer = skip_until({",", ";"});
    return variable;
  }

  template <class Take>
  void parse_variables(const Modifiers& linkage, const Take& take) {
    const Variable type = parse_variable_type(linkage);
    do {
      take(parse_declarator(type));
    } while (lexer_.take_if(","));
    expect(";");
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> parameters;
    if (!lexer_.take_if("(")) return parameters;
    if (peek() != ")") {
      do {
        if (peek().kind == Token::Kind::dotted) {
          parameters.push_back(parse_declarator(parse_variable_type({})));
          count_declaration(parameters.back());
        }
        skip_until({",", ";", ".param", "{"});
      } while (lexer_.take_if(","));
    }
    expect(")");
    return parameters;
  }

  Function parse_function(const Modifiers& linkage) {
    Function function{.line = peek().line, .modifiers = linkage};
    function.is_kernel = lexer_.take() == ".entry";
    while (peek().kind == Token::Kind::dotted) {
      take_modifier(function.modifiers);
      if (lexer_.last() == ".attribute") skip_group();
    }
    count_declaration({.modifiers = function.modifiers});
    function.results = parse_parameters();
    if (peek().kind != Token::Kind::name)
      lexer_.refuse(function.line, "this function lacks a name");
    function.name = lexer_.take().text;
    function.parameters = parse_parameters();
    while (peek().kind == Token::Kind::dotted && !starts_definition(peek())) {
      const Token name = lexer_.take();
      count_declaration();
      function.directives.push_back({name.line, name.text, parse_list()});
      if (name == ".pragma") lexer_.take_if(";");
    }
    function.is_defined = peek() == "{";
    function.body_line = peek().line;
    if (function.is_defined) function.body = lexer_.take_block();
    return function;
  }

  // A prototype needs no semicolon.
  static bool starts_definition(const Token& token) {
    return is_linkage(token) || is_space(token) ||
           is_among(token, {".entry", ".func", ".file", ".section", ".alias"});
  }

  Statement parse_instruction_or_label() {
    Instruction instruction{.line = peek().line};
    if (lexer_.take_if("@")) {
      if (peek() == "@") return parse_directive();  // @@DWARF, in old debug output
      instruction.is_guard_negated = lexer_.take_if("!");
      instruction.guard = lexer_.take().text;
    }
    instruction.opcode = lexer_.take().text;
    if (lexer_.take_if(":")) return Label{instruction.line, instruction.opcode};
    while (peek().kind == Token::Kind::dotted) take_modifier(instruction.modifiers);
    instruction.operands = parse_operands(lexer_);
    return instruction;
  }

  Lexer lexer_;
  uint64_t declarations_ = 0;
};

}  // namespace

Module parse(std::string_view text, const std::string& name) {
  return Parser(Lexer(text, name)).parse_module();
}

void read_body(const Function& function, const std::string& name,
               const std::function<void(Statement&&)>& take) {
  if (function.is_defined) Parser(Lexer(function.body, name, function.body_line)).parse_body(take);
}

}  // namespace kerna::ptx
