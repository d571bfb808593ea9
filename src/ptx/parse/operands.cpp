#include "ptx/parse/operands.hpp"

#include "ptx/limits.hpp"
#include "support/text.hpp"

namespace kerna::ptx {
namespace {

using Kind = Operand::Kind;

bool ends_operand(const Token& token) {
  if (token.kind != Token::Kind::punctuation) return token.kind == Token::Kind::end;
  return std::string_view(",;)]}").find(token.text[0]) != std::string_view::npos;
}

class OperandParser {
 public:
  explicit OperandParser(Lexer& lexer) : lexer_(lexer) {}

  std::vector<Operand> parse_until(std::string_view closer) {
    const uint32_t line = lexer_.last().line;
    if (++depth_ > max_operand_nesting) {
      lexer_.refuse(line, text("operands may nest {} deep, and no more", max_operand_nesting));
    }
    std::vector<Operand> operands;
    if (lexer_.peek() != closer) {
      operands.reserve(closer == ";" ? 3 : 1);
      do {
        operands.push_back(parse_operand());
      } while (lexer_.take_if(","));
    }
    if (!lexer_.take_if(closer)) lexer_.refuse(line, text("a \"{}\" is missing", closer));
    --depth_;
    return operands;
  }

 private:
  Operand parse_operand() {
    const char* start = lexer_.peek().text.data();
    Operand operand = parse_term();
    if (operand.kind != Kind::number && lexer_.take_if("|")) {
      operand = {.kind = Kind::pair, .parts = {operand, parse_term()}};
      operand.text = lexer_.text_since(start);
    }
    if (operand.kind == Kind::name) parse_offset(operand, start);
    if (ends_operand(lexer_.peek())) return operand;
    return parse_expression(operand, start);
  }

  Operand parse_term() {
    if (++count_ > max_operands) {
      lexer_.refuse(lexer_.peek().line,
                    text("an instruction may have {} operands, and no more", max_operands));
    }
    const char* start = lexer_.peek().text.data();
    Operand term;
    term.is_negated = lexer_.take_if("!") || lexer_.take_if("-");
    if (ends_operand(lexer_.peek())) return term;
    const Token token = lexer_.take();
    if (token.kind == Token::Kind::name) {
      while (lexer_.peek().kind == Token::Kind::dotted) lexer_.take();  // %tid.x
      term.kind = Kind::name;
      term.text = lexer_.text_since(token.text.data());
      return term;
    }
    if (token.kind == Token::Kind::number) {
      term.kind = Kind::number;
      term.is_negated = false;  // The text has its sign.
    } else if (token == "[" || token == "{" || token == "(") {
      term.kind = token == "[" ? Kind::address : token == "{" ? Kind::vector : Kind::list;
      term.parts = parse_until(token == "[" ? "]" : token == "{" ? "}" : ")");
    }
    term.text = lexer_.text_since(start);
    return term;
  }

  // "+8", "+-8" or "-8".
  void parse_offset(Operand& name, const char* start) {
    if (lexer_.peek() != "+" && lexer_.peek() != "-") return;
    lexer_.take_if("+");
    const bool is_negative = lexer_.take_if("-");
    if (const std::optional<uint64_t> value = integer_value(lexer_.peek().text)) {
      lexer_.take();
      name.offset = static_cast<int64_t>(is_negative ? 0 - *value : *value);
    } else {
      name = parse_expression(name, start);
    }
  }

  Operand parse_expression(const Operand& first, const char* start) {
    Operand expression;
    add_names(expression, first);
    while (!ends_operand(lexer_.peek())) add_names(expression, parse_term());
    expression.text = lexer_.text_since(start);
    return expression;
  }

  static void add_names(Operand& expression, const Operand& term) {
    if (term.kind == Kind::name) expression.parts.push_back(term);
    for (const Operand& part : term.parts) add_names(expression, part);
  }

  Lexer& lexer_;
  unsigned depth_ = 0;
  unsigned count_ = 0;
};

}  // namespace

std::vector<Operand> parse_operands(Lexer& lexer) { return OperandParser(lexer).parse_until(";"); }

}  // namespace kerna::ptx
