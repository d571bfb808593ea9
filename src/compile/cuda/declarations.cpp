#include "compile/cuda/declarations.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "support/text.hpp"

namespace kerna::compile {
namespace {

// Stands where an #if starts or ends, once directives are gone.
constexpr std::string_view condition_start = "#if";
constexpr std::string_view condition_end = "#endif";

// Drops directives, and expands the macros that lead to a __global__.
class KernelMacros {
 public:
  bool has_any() const { return !macros_.empty(); }

  std::vector<Token> expand_file(Tokens tokens) {
    budget_ = 16 * tokens.size() + (1 << 20);
    size_t start = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (!tokens[i].starts_directive()) continue;
      expand(tokens.subspan(start, i - start), 0);
      start = last_on_line(tokens, i) + 1;
      read_directive(tokens.subspan(i + 1, start - i - 1));
    }
    expand(tokens.subspan(start), 0);
    return std::exchange(output_, {});
  }

 private:
  struct Macro {
    std::optional<std::vector<Tokens>> parameters;
    Tokens body;
  };

  void read_directive(Tokens line) {
    if (line.empty()) return;
    if (line[0].text.starts_with("if")) output_.push_back({condition_start});
    if (line[0] == "endif") output_.push_back({condition_end});
    if (line[0] != "define" || line.size() < 3) return;
    Macro macro{.body = line.subspan(2)};
    if (line[2] == "(" && line[2].text.begin() == line[1].text.end()) {
      const size_t close = closing_bracket(line, 2);
      if (close == line.size()) return;
      macro = {split(line.subspan(3, close - 3), ","), line.subspan(close + 1)};
    }
    if (std::ranges::any_of(macro.body, [&](const Token& token) {
          return token == "__global__" || macros_.contains(token.text);
        })) {
      macros_[line[1].text] = macro;
    }
  }

  void expand(Tokens tokens, unsigned depth) {
    constexpr unsigned max_depth = 8;
    for (size_t i = 0; i < tokens.size() && budget_ != 0; ++i, budget_ -= budget_ != 0) {
      const auto found = depth < max_depth ? macros_.find(tokens[i].text) : macros_.end();
      const bool is_call = i + 1 < tokens.size() && tokens[i + 1] == "(";
      if (found == macros_.end() || (found->second.parameters && !is_call)) {
        output_.push_back(tokens[i]);
      } else if (!found->second.parameters) {
        expand(found->second.body, depth + 1);
      } else {
        const size_t first = i + 2;
        i = closing_bracket(tokens, i + 1);
        expand(substitute(found->second, split(tokens.subspan(first, i - first), ",")), depth + 1);
      }
    }
  }

  std::vector<Token> substitute(const Macro& macro, const std::vector<Tokens>& arguments) {
    std::vector<Token> result;
    bool is_pasting = false;
    for (const Token& token : macro.body) {
      if (token == "##") {
        is_pasting = !result.empty();
        continue;
      }
      Tokens value(&token, 1);
      for (size_t i = 0; i < std::min(arguments.size(), macro.parameters->size()); ++i) {
        const Tokens parameter = (*macro.parameters)[i];
        if (!parameter.empty() && parameter[0] == token.text) value = arguments[i];
      }
      if (std::exchange(is_pasting, false) && !value.empty()) {
        result.back().text = pasted_.emplace_back(text("{}{}", result.back().text, value[0].text));
        value = value.subspan(1);
      }
      if (result.size() + value.size() > budget_) return {};
      result.insert(result.end(), value.begin(), value.end());
    }
    return result;
  }

  std::map<std::string_view, Macro> macros_;
  std::deque<std::string> pasted_;
  std::vector<Token> output_;
  size_t budget_ = 0;  // tokens left, for macros that multiply without end
};

// Macros may hide the type, as in "GLOBAL float* RESTRICT a", but the name still comes last.
Declaration read_parameter(Tokens tokens) {
  if (std::optional<Declaration> declaration = parse_declaration(tokens)) return *declaration;
  const auto end =
      std::ranges::find_if(tokens, [](const Token& token) { return token == "[" || token == "="; });
  if (end == tokens.begin() || !end[-1].is_name()) return {};
  return {.name = std::string(end[-1].text)};
}

// Reads on from a __global__. Returns the index of the last token read.
size_t read_kernel(Tokens tokens, size_t i, DeclaredKernel kernel,
                   std::vector<DeclaredKernel>& kernels) {
  for (; i + 1 < tokens.size() && !is_one_of(tokens[i + 1].text, {";", "{", "}", "<"}); ++i) {
    if (tokens[i + 1].text.starts_with('#')) break;
    if (tokens[i + 1] != "(") continue;
    const size_t close = closing_bracket(tokens, i + 1);
    if (close + 1 < tokens.size() && tokens[close + 1] == "{") {
      kernel.name += tokens[i].text;
      for (const Tokens parameter : split(tokens.subspan(i + 2, close - i - 2), ",")) {
        kernel.parameters.push_back(read_parameter(parameter));
      }
      kernels.push_back(std::move(kernel));
      return close;
    }
    i = close - 1;  // That was __launch_bounds__ or the like, or a prototype.
  }
  return i;
}

void add_kernels(Tokens tokens, bool is_header, std::vector<DeclaredKernel>& kernels) {
  std::string prefix;                  // "a::b::"
  std::vector<size_t> outer_prefixes;  // its length at each open brace
  size_t statement = 0;
  int conditions = 0;
  bool is_template = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    conditions += word == condition_start ? 1 : word == condition_end ? -1 : 0;
    is_template |= word == "template";
    if (word == "namespace") statement = i;
    if (word == "__global__") {
      i = read_kernel(tokens, i, {prefix, is_template, is_header || conditions != 0}, kernels);
    } else if (word == "{") {
      outer_prefixes.push_back(prefix.size());
      if (tokens[statement] == "namespace" && i > statement + 1) {
        prefix += spell(tokens.subspan(statement + 1, i - statement - 1)) + "::";
      }
    } else if (word == "}" && !outer_prefixes.empty()) {
      prefix.resize(outer_prefixes.back());
      outer_prefixes.pop_back();
    }
    if (is_one_of(word, {";", "{", "}"})) {
      statement = i;
      is_template = false;
    }
  }
}

std::optional<std::string> struct_variable(Tokens statement) {
  std::vector<Token> words;
  bool is_on_device = false;
  for (const Token& token : statement) {
    if (is_one_of(token.text, {"=", ",", "{"})) break;
    const bool is_space = is_one_of(token.text, {"__constant__", "__device__", "__managed__"});
    is_on_device |= is_space;
    if (!is_space && token != "static") words.push_back(token);
  }
  const std::optional<Declaration> declared = parse_declaration(words);
  const bool may_be_struct = is_on_device && declared && declared->stars == 0 &&
                             !is_one_of(declared->name, {"", "operator"}) &&
                             !builtin_type(declared->base, Dialect::cuda);
  return may_be_struct ? std::optional(declared->name) : std::nullopt;
}

}  // namespace

std::vector<std::string> find_struct_variables(std::string_view program) {
  const std::vector<Token> all = tokenize(program);
  KernelMacros macros;
  const std::vector<Token> expanded = macros.expand_file(all);
  const Tokens tokens = expanded;
  std::vector<std::string> names;
  int conditions = 0;
  for (size_t i = 0, start = 0; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    conditions += word == condition_start ? 1 : word == condition_end ? -1 : 0;
    if (word == "(") i = closing_bracket(tokens, i);
    if (!is_one_of(word, {";", "{", "}", condition_start, condition_end})) continue;
    const bool ends_declarator = word == ";" || word == "{";
    if (const auto name = struct_variable(tokens.subspan(start, i - start));
        name && ends_declarator && conditions == 0) {
      names.push_back(*name);
    }
    if (word == "{" && (i == 0 || tokens[i - 1] != "\"C\"")) i = closing_bracket(tokens, i);
    start = i + 1;
  }
  return names;
}

std::vector<DeclaredKernel> find_declared_kernels(std::string_view program,
                                                  const std::vector<Header>& headers) {
  std::vector<DeclaredKernel> kernels;
  KernelMacros macros;
  std::deque<std::vector<Token>> files;  // The macros point into these.
  // A header is listed before those that it includes, whose macros it may use.
  for (auto header = headers.rbegin(); header != headers.rend(); ++header) {
    if (!macros.has_any() && header->text.find("__global__") == std::string::npos) continue;
    add_kernels(macros.expand_file(files.emplace_back(tokenize(header->text))), true, kernels);
  }
  add_kernels(macros.expand_file(files.emplace_back(tokenize(program))), false, kernels);
  return kernels;
}

}  // namespace kerna::compile
