// Builds the tree of module.hpp from tokens.
#include <algorithm>

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"
#include "ptx/operands.hpp"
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
  Parser(std::string_view text, const std::string& name) : lexer_(text, name) {}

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
        for (Variable& variable : parse_variables(linkage)) {
          module.variables.push_back(std::move(variable));
        }
      } else if (lexer_.take_if(".target")) {
        module.target = parse_list();
      } else if (lexer_.take_if(".address_size")) {
        module.address_bits = parse_count();
      } else if (is_closer(peek())) {
        lexer_.refuse(peek().line, text("this \"{}\" closes nothing", peek().text));
      } else if (!lexer_.take_if(";")) {
        module.directives.push_back(parse_directive());
      }
    }
    return module;
  }

 private:
  const Token& peek() const { return lexer_.peek(); }

  Modifiers parse_linkage() {
    Modifiers linkage;
    while (is_linkage(peek())) linkage.push_back(lexer_.take().text);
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
      const Token word = lexer_.take();
      if (word == ".align") {
        variable.alignment = parse_count();
      } else if (type_bytes(word.text) != 0 ||
                 is_among(word, {".pred", ".texref", ".samplerref", ".surfref"})) {
        variable.type = word.text;
      } else {
        variable.modifiers.push_back(word.text);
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
      variable.dimensions.push_back(integer_value(skip_until({";"})).value_or(0));
      expect("]");
    }
    if (lexer_.take_if("=")) variable.initializer = skip_until({",", ";"});
    return variable;
  }

  std::vector<Variable> parse_variables(const Modifiers& linkage) {
    const Variable type = parse_variable_type(linkage);
    constexpr size_t most_modifiers = 64;  // Each name gets a copy.
    if (type.modifiers.size() > most_modifiers) {
      lexer_.refuse(type.line, text("a declaration may have {} modifiers", most_modifiers));
    }
    std::vector<Variable> variables;
    do {
      variables.push_back(parse_declarator(type));
    } while (lexer_.take_if(","));
    expect(";");
    return variables;
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> parameters;
    if (!lexer_.take_if("(")) return parameters;
    if (peek() != ")") {
      do {
        if (peek().kind == Token::Kind::dotted) {
          parameters.push_back(parse_declarator(parse_variable_type({})));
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
      function.modifiers.push_back(lexer_.take().text);
      if (lexer_.last() == ".attribute") skip_group();
    }
    function.results = parse_parameters();
    if (peek().kind != Token::Kind::name)
      lexer_.refuse(function.line, "this function lacks a name");
    function.name = lexer_.take().text;
    function.parameters = parse_parameters();
    while (peek().kind == Token::Kind::dotted && !starts_definition(peek())) {
      const Token name = lexer_.take();
      function.directives.push_back({name.line, name.text, parse_list()});
      if (name == ".pragma") lexer_.take_if(";");
    }
    function.is_defined = lexer_.take_if("{");
    if (function.is_defined) function.body = parse_body();
    return function;
  }

  // A prototype needs no semicolon.
  static bool starts_definition(const Token& token) {
    return is_linkage(token) || is_space(token) ||
           is_among(token, {".entry", ".func", ".file", ".section", ".alias"});
  }

  std::vector<Statement> parse_body() {
    const uint32_t first_line = lexer_.last().line;
    std::vector<Statement> body;
    for (size_t depth = 1;;) {
      if (peek().kind == Token::Kind::name || peek() == "@") {
        body.push_back(parse_instruction_or_label());
      } else if (lexer_.take_if("{")) {
        ++depth;
        body.emplace_back(ScopeStart{});
      } else if (lexer_.take_if("}")) {
        if (--depth == 0) break;
        body.emplace_back(ScopeEnd{});
      } else if (is_space(peek()) || is_linkage(peek())) {
        parse_inner_declaration(body);
      } else if (peek().kind == Token::Kind::end) {
        lexer_.refuse(first_line, "this \"{\" is never closed; the file may be truncated");
      } else if (!lexer_.take_if(";")) {
        body.emplace_back(parse_directive());
      }
    }
    body.shrink_to_fit();
    return body;
  }

  void parse_inner_declaration(std::vector<Statement>& body) {
    const Modifiers linkage = parse_linkage();
    if (!is_space(peek())) {
      body.emplace_back(parse_directive());
      return;
    }
    for (Variable& variable : parse_variables(linkage)) body.emplace_back(std::move(variable));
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
    while (peek().kind == Token::Kind::dotted) instruction.modifiers.push_back(lexer_.take().text);
    instruction.operands = parse_operands(lexer_);
    return instruction;
  }

  Lexer lexer_;
};

}  // namespace

Module parse(std::string_view text, const std::string& name) {
  return Parser(text, name).parse_module();
}

}  // namespace kerna::ptx
