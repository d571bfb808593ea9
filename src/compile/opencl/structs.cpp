#include "compile/opencl/structs.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kerna::compile {
namespace {

size_t skip_attributes(Tokens tokens, size_t i) {
  while (i + 1 < tokens.size() && tokens[i] == "__attribute__" && tokens[i + 1] == "(") {
    i = closing_bracket(tokens, i + 1) + 1;
  }
  return i;
}

bool has_token(Tokens tokens, std::string_view word) {
  return std::ranges::find(tokens, word, &Token::text) != tokens.end();
}

unsigned count_dimensions(Tokens declarator) {
  unsigned dimensions = 0;
  for (size_t i = 0; i < declarator.size(); ++i) {
    if (declarator[i] != "[") continue;
    ++dimensions;
    i = closing_bracket(declarator, i);
  }
  return dimensions;
}

class StructReader {
 public:
  explicit StructReader(Definitions& definitions) : definitions_(definitions) {}

  // Reads on from the word "struct" at `i`, which it leaves after the body or the tag. Returns the
  // type's name, which for a struct that has none is made up, and ends in a brace.
  std::string read_struct(Tokens tokens, size_t& i, unsigned depth) {
    i = skip_attributes(tokens, i + 1);
    std::string name;
    if (i < tokens.size() && tokens[i].is_name()) name = text("struct {}", tokens[i++].text);
    if (i >= tokens.size() || tokens[i] != "{") return name;
    const size_t close = closing_bracket(tokens, i);
    const Definition definition = read_body(tokens.subspan(i + 1, close - i - 1), depth);
    if (name.empty()) name = text("struct {{{}}}", definitions_.size());
    define(name, definition);
    i = std::min(skip_attributes(tokens, close + 1), tokens.size());
    return name;
  }

  // The branches of an #if may each define it.
  void define(const std::string& name, const Definition& definition) {
    const auto [entry, is_new] = definitions_.try_emplace(name, definition);
    Definition& known = entry->second;
    known.is_complete &= definition.is_complete && known.members == definition.members;
    if (is_new) return;
    std::erase_if(known.members, [&](const Member& member) {
      return std::ranges::find(definition.members, member) == definition.members.end();
    });
  }

 private:
  Definition read_body(Tokens body, unsigned depth) {
    constexpr unsigned max_depth = 16;
    Definition definition{.is_complete = depth < max_depth};
    if (!definition.is_complete) return definition;
    std::vector<Token> unconditional;
    int conditions = 0;
    for (size_t i = 0; i < body.size(); ++i) {
      if (body[i].starts_directive()) {
        const std::string_view word = i + 1 < body.size() ? body[i + 1].text : "";
        conditions += word.starts_with("if") ? 1 : word == "endif" ? -1 : 0;
        definition.is_complete = false;
        i = last_on_line(body, i);
      } else if (conditions == 0) {
        unconditional.push_back(body[i]);
      }
    }
    for (const Tokens statement : split(unconditional, ";")) {
      if (!statement.empty()) definition.is_complete &= read_members(statement, depth, definition);
    }
    return definition;
  }

  // "float x, y[2], *z". False if some of it cannot be read.
  bool read_members(Tokens statement, unsigned depth, Definition& definition) {
    std::string type;
    std::vector<Tokens> declarators;
    if (statement[0] == "struct" && has_token(statement, "{")) {
      size_t i = 0;
      type = read_struct(statement, i, depth + 1);
      declarators = split(statement.subspan(i), ",");
    } else {
      declarators = split(statement, ",");
      const std::optional<Declaration> first = parse_declaration(declarators[0]);
      if (!first || first->name.empty() || has_token(statement, "{")) return false;
      type = type_name(declarators[0], *first);
    }
    for (const Tokens declarator : declarators) {
      const auto end = std::ranges::find_if(declarator, [](const Token& token) {
        return is_one_of(token.text, {"[", "__attribute__"});
      });
      const Tokens head(declarator.begin(), end);
      if (head.empty() || !head.back().is_name() || has_token(head, ":")) return false;
      definition.members.push_back({std::string(head.back().text),
                                    has_token(head, "*") ? "*" : type,
                                    count_dimensions(declarator)});
    }
    return !declarators.empty();
  }

  Definitions& definitions_;
};

}  // namespace

std::string type_name(Tokens tokens, const Declaration& declaration) {
  for (const Token& token : tokens) {
    if (is_one_of(token.text, {"struct", "union", "enum"})) {
      return text("{} {}", token.text, declaration.base);
    }
  }
  return declaration.base;
}

void add_definitions(Definitions& definitions, std::string_view source) {
  const std::vector<Token> all = tokenize(source);
  const Tokens tokens = all;
  const auto at = [&](size_t i) { return i < tokens.size() ? tokens[i] : Token{}; };
  StructReader reader(definitions);
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_typedef = i > 0 && tokens[i - 1] == "typedef";
    if (tokens[i] != "struct" && !is_typedef) continue;
    const std::string type =
        tokens[i] == "struct" ? reader.read_struct(tokens, i, 0) : std::string(tokens[i++].text);
    if (!is_typedef || !at(i).is_name()) continue;
    size_t end = i + 1;
    while (at(end) == "[") end = closing_bracket(tokens, end) + 1;
    if (!is_one_of(at(end).text, {";", ",", "__attribute__"})) continue;
    const std::string name(tokens[i].text);
    const unsigned dimensions = count_dimensions(tokens.subspan(i, end - i));
    const bool is_nameless = type.ends_with('}') && dimensions == 0;
    reader.define(name, is_nameless ? definitions[type] : Definition{{{"", type, dimensions}}});
  }
}

}  // namespace kerna::compile
