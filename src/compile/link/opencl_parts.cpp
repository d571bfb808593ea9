#include "compile/link/opencl_parts.hpp"

#include <algorithm>
#include <utility>

#include "compile/opencl/reader.hpp"
#include "compile/signature/types.hpp"
#include "support/dtype.hpp"
#include "support/text.hpp"

namespace kerna::compile::opencl {
namespace {

// Finds what one part declares outside its functions.
class SymbolFinder {
 public:
  explicit SymbolFinder(const Words& words) : words_(words), closing_(match_brackets(words)) {
    for (const Word& word : words) {
      tokens_.push_back({word.text});
      ++uses_[word.text];
    }
  }

  std::vector<LinkSymbol> find() && {
    for (size_t start = 0, i = 0; i < words_.size(); ++i) {
      if (words_[i] == ";") {
        read_declaration(std::exchange(start, i + 1), i);
      } else if (is_one_of(words_[i].text, {"(", "[", "{"})) {
        const size_t open = std::exchange(i, closing_[i]);
        if (words_[open] != "(" || open == start || i + 1 == words_.size() || words_[i + 1] != "{")
          continue;
        add_function(start, open, true);
        start = (i = closing_[i + 1]) + 1;
      }
    }
    std::vector<LinkSymbol> symbols;
    for (auto& [name, symbol] : found_) {
      if (symbol.binding != Binding::reference || uses_[name] > 0)
        symbols.push_back(std::move(symbol));
    }
    return symbols;
  }

 private:
  Tokens between(size_t first, size_t last) const {
    return Tokens(tokens_).subspan(first, last - first);
  }
  static bool has(Tokens tokens, std::string_view word) {
    return std::ranges::count(tokens, word, &Token::text) != 0;
  }

  void read_declaration(size_t start, size_t end) {
    const Tokens all = between(start, end);
    if (all.size() < 2) return;
    if (all[0] == "typedef") {
      const auto type = has(all, "{") || words_[start].doubt != 0
                            ? std::nullopt
                            : parse_declaration(all.subspan(1));
      if (type) typedefs_[type->name] = form_of(*type);
    } else if (all.back() == ")" && !has(all, "=")) {
      const auto open =
          static_cast<size_t>(std::ranges::find(all, "(", &Token::text) - all.begin());
      if (open != 0) add_function(start, start + open, false);
    } else if (
        std::ranges::any_of(all, [](const Token& word) {
          return is_one_of(word.text, {"constant", "__constant", "global", "__global", "extern"});
        })) {
      for (const Tokens declarator : split(all, ","))
        add_variable(declarator, all, words_[start].doubt != 0);
    }
  }

  void add_variable(Tokens declarator, Tokens all, bool is_doubtful) {
    size_t end = 0;
    while (end < declarator.size() && declarator[end] != "=" && declarator[end] != "[") {
      end = (declarator[end] == "{" ? closing_bracket(declarator, end) : end) + 1;
    }
    if (end == 0 || end > declarator.size() || !declarator[end - 1].is_name()) return;
    // Drivers differ on whether a sampler is a symbol.
    add(declarator[end - 1].text, !has(all, "extern") || has(declarator, "="),
        has(all, "static") || has(all, "sampler_t"), is_doubtful, "a variable");
  }

  void add_function(size_t start, size_t open, bool is_defined) {
    const Tokens head = between(start, open);
    const bool is_doubtful = std::any_of(&words_[start], &words_[closing_[open]],
                                         [](const Word& word) { return word.doubt != 0; });
    // An inline definition may serve only its own part.
    add(head.back().text, is_defined, has(head, "static"), is_doubtful || has(head, "inline"),
        form_of(head, between(open + 1, closing_[open])));
  }

  void add(std::string_view name, bool is_defined, bool is_static, bool is_doubtful,
           const std::string& form) {
    --uses_[name];
    const auto [entry, is_new] =
        found_.try_emplace(name, LinkSymbol{std::string(name), Binding::reference});
    LinkSymbol& symbol = entry->second;
    if (is_static) symbol.binding = Binding::internal;
    if (is_defined && symbol.binding != Binding::internal) {
      symbol.binding = std::max(symbol.binding, is_doubtful ? Binding::weak : Binding::strong);
    }
    if (!is_doubtful) symbol.form = form;
  }

  // Each is empty if it is not known. Signs make no difference to a call.
  std::string form_of(const Declaration& declared) const {
    if (declared.indirections() != 0) return "pointer";
    if (const auto named = typedefs_.find(declared.base); named != typedefs_.end())
      return named->second;
    if (declared.base == "void") return "void";
    const std::optional<Type> type = builtin_type(declared.base, Dialect::opencl);
    if (!type || type->bytes == 0) return "";
    const std::string number = is_integer(type->scalar)
                                   ? text("int{}", 8 * traits(type->scalar).bytes)
                                   : traits(type->scalar).name;
    return type->is_aggregate ? text("{} x {}", type->lanes, number) : number;
  }

  std::string form_of(Tokens head, Tokens list) const {
    std::vector<Token> result(head.begin(), head.end());
    std::erase_if(result, [](const Token& word) {
      return is_one_of(word.text, {"extern", "static", "kernel", "__kernel"});
    });
    const auto returned = parse_declaration(result);
    const auto parameters = parse_parameters(list);
    if (!returned || !parameters) return "";
    std::vector<std::string> forms{form_of(*returned)};
    for (const Declaration& parameter : *parameters) forms.push_back(form_of(parameter));
    if (std::ranges::count(forms, "") != 0) return "";
    return text("a function that takes ({}) and returns {}", join(std::span(forms).subspan(1)),
                forms[0]);
  }

  const Words& words_;
  const std::vector<size_t> closing_;
  std::vector<Token> tokens_;
  std::unordered_map<std::string_view, int64_t> uses_;  // other than in declarations
  std::map<std::string, std::string> typedefs_;         // their forms
  std::map<std::string_view, LinkSymbol> found_;
};

bool may_overload(const PartText& part) {
  const auto says_so = [](const std::string& code) {
    return code.find("overloadable") != std::string::npos;
  };
  return says_so(part.program.text) ||
         std::ranges::any_of(part.includes.headers, says_so, &Header::text);
}

}  // namespace

LinkedText read_parts(std::span<const PartText> parts) {
  LinkedText linked{.symbols = std::vector<std::vector<LinkSymbol>>(parts.size())};
  std::deque<Expanded> expanded;
  Words all;
  for (size_t i = 0; i < parts.size(); ++i) {
    try {
      Expanded& part = expanded.emplace_back(preprocess(parts[i].program, parts[i].includes));
      linked.symbols[i] = SymbolFinder(part.words).find();
      // What is a part's own gets a name of its own, so that the parts read as one program.
      std::unordered_map<std::string_view, std::string_view> renamed;
      for (const LinkSymbol& symbol : linked.symbols[i]) {
        if (symbol.binding == Binding::reference) continue;
        if (symbol.binding == Binding::internal ||
            !linked.part_of_function.try_emplace(symbol.name, i).second) {
          renamed[symbol.name] = part.pasted.emplace_back(text("{}_of_part_{}", symbol.name, i));
        }
      }
      for (Word word : part.words) {
        linked.is_understood &= word != anything;
        if (const auto name = renamed.find(word.text); name != renamed.end())
          word.text = name->second;
        all.push_back(word);
      }
    } catch (const Unreadable&) {
      linked.is_understood = false;
    }
  }
  // The preprocessor leaves out the attribute that tells overloads from doubles.
  if (std::ranges::any_of(parts, may_overload)) {
    linked.symbols.assign(parts.size(), {});
  }
  linked.use = find_memory_use(all);
  linked.use.may_have_variables |= !linked.is_understood;
  for (auto& [name, use] : linked.use.kernels) {
    use = {.branches_around_barrier = use.branches_around_barrier,
           .private_bytes = use.private_bytes,
           .local_bytes = use.local_bytes};
  }
  return linked;
}

}  // namespace kerna::compile::opencl
