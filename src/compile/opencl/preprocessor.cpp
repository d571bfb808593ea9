#include "compile/opencl/preprocessor.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "compile/opencl/operators.hpp"
#include "compile/signature/types.hpp"

namespace kerna::compile::opencl {
namespace {

using Line = std::span<const Word>;
using Truth = std::optional<int64_t>;  // nothing if only the driver knows

constexpr unsigned max_expansion_depth = 200;

// The standard and the drivers keep to names like these.
bool may_be_predefined(std::string_view name) {
  const bool is_include_guard = name.substr(0, name.find_last_not_of('_') + 1).ends_with("_H") &&
                                name.find("OPENCL") == name.npos;
  if (is_include_guard || is_one_of(name, {"__cplusplus", "__CUDACC__", "__CUDA_ARCH__",
                                           "__HIPCC__", "_MSC_VER", "_WIN32"})) {
    return false;
  }
  constexpr std::string_view starts[] = {"_",     "CL",       "FP_",      "M_",     "FLT_", "DBL_",
                                         "HALF_", "HUGE",     "POCL",     "LLVM",   "NULL", "NAN",
                                         "INFIN", "MAXFLOAT", "CHAR_BIT", "ATOMIC_"};
  return (name[0] >= 'a' && name[0] <= 'z') || name.ends_with("_MAX") || name.ends_with("_MIN") ||
         std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

// Of the built-in functions, those that a proof rests on.
bool may_be_special_function(std::string_view name) {
  constexpr std::string_view parts[] = {"barrier", "group_", "get_global", "get_local",
                                        "vload",   "vstore", "atom_",      "atomic_"};
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

bool is_one_operator(std::string_view text) {
  return precedence(text) != 0 || is_one_of(text, {"++", "--", "->", "..", "..."}) ||
         (text.ends_with('=') && precedence(text.substr(0, text.size() - 1)) != 0);
}

// The value of an #if line whose names have been replaced.
class Condition {
 public:
  explicit Condition(Line line) : rest_(line) {
    if (line.size() > 10 * max_expansion_depth) throw Unreadable();
  }

  Truth value() {
    const Truth result = binary(1);
    return rest_.empty() ? result : std::nullopt;
  }

 private:
  std::string_view take() {
    if (rest_.empty()) return "";
    return std::exchange(rest_, rest_.subspan(1))[0].text;
  }

  Truth unary() {
    const std::string_view word = take();
    if (word == "(") {
      const Truth inner = binary(1);
      return take() == ")" ? inner : std::nullopt;
    }
    if (word != "!") return integer_literal(word);
    const Truth operand = unary();
    return operand ? Truth(*operand == 0) : std::nullopt;
  }

  Truth binary(int lowest) {
    Truth left = unary();
    while (!rest_.empty() && precedence(rest_[0].text) >= lowest) {
      const std::string_view operation = take();
      const Truth right = binary(precedence(operation) + 1);
      if (operation == "&&" && (left == 0 || right == 0)) {
        left = 0;
      } else if (operation == "||" && (left.value_or(0) != 0 || right.value_or(0) != 0)) {
        left = 1;
      } else {
        left = left && right ? fold(operation, *left, *right) : std::nullopt;
      }
    }
    return left;
  }

  Line rest_;
};

struct Macro {
  std::optional<std::vector<std::string_view>> parameters;
  Words body;
  bool is_doubtful = false;
  bool is_expanding = false;
};

// What a macro stands for, if doubtful branches define it differently.
std::string_view stand_in_for(const Macro& macro) {
  const auto all = [&](const auto& holds) {
    return !macro.parameters && !macro.body.empty() && std::ranges::all_of(macro.body, holds);
  };
  const auto is_type = [](const Word& word) {
    return word == some_type || builtin_type(word.text, Dialect::opencl);
  };
  const auto is_number = [](const Word& word) {
    return !word.is_name() && word != some_type && word != anything &&
           word.text.find_first_of(";,{}[]=&") == std::string_view::npos && word != "*";
  };
  return all(is_type) ? some_type : all(is_number) ? some_number : anything;
}

class Preprocessor {
 public:
  Preprocessor(const ProgramText& program, const Includes& includes)
      : includes_(includes), words_left_(500'000 + 4 * program.text.size()) {
    for (const Header& header : includes.headers) words_left_ += 4 * header.text.size();
    macros_["__OPENCL_VERSION__"] = macros_["__OPENCL_C_VERSION__"] = {.body = {{some_number}}};
  }

  void read(std::string_view text, unsigned depth) {
    if (depth > max_expansion_depth) throw Unreadable();
    Tokenizer tokenizer(text);
    for (Token token = tokenizer.next(); !token.text.empty();) {
      const bool is_directive = token.starts_directive();
      Words run;
      do {
        add(run, token.text);
        token = tokenizer.next();
      } while (!token.text.empty() &&
               !(is_directive ? token.starts_line : token.starts_directive()));
      if (is_directive) {
        if (run.size() > 1) obey(run[1].text, Line(run).subspan(2), text, depth);
      } else if (is_live()) {
        for (const Word& word : expand(run, 0)) result.words.push_back({word.text, doubt()});
      }
    }
  }

  Expanded result;

 private:
  struct Branch {
    Truth is_taken;
    Truth was_one_taken;
    uint32_t doubt;
  };

  // The tokenizer gives operators a character at a time.
  void add(Words& run, std::string_view text) {
    spend(1);
    if (!run.empty() && run.back().text.end() == text.begin()) {
      const std::string_view joined(run.back().text.begin(), text.end());
      if (is_one_operator(joined)) return void(run.back().text = joined);
    }
    run.push_back({text});
  }

  void spend(size_t words) {
    if (words > words_left_) throw Unreadable();
    words_left_ -= words;
  }

  bool is_live() const { return branches_.empty() || branches_.back().is_taken != 0; }
  uint32_t doubt() const { return branches_.empty() ? 0 : branches_.back().doubt; }

  void obey(std::string_view directive, Line line, std::string_view file, unsigned depth) {
    if (directive.starts_with("if")) return enter(is_live() ? 0 : 1, directive, line);
    if (directive.starts_with("el") || directive == "endif") {
      if (branches_.empty()) throw Unreadable();
      const Truth was_one_taken = branches_.back().was_one_taken;
      branches_.pop_back();
      if (directive != "endif") enter(was_one_taken, directive, line);
    } else if (!is_live() || line.empty()) {
      return;
    } else if (directive == "define") {
      define(line);
    } else if (directive == "undef") {
      if (doubt() == 0) macros_.erase(line[0].text);
      if (macros_.contains(line[0].text)) macros_[line[0].text].is_doubtful = true;
    } else if (directive == "pragma" && line[0] == "once") {
      read_once_.insert(file.data());
    } else if (directive == "include") {
      include({line.front().text.begin() + 1, line.back().text.end() - 1}, depth);
    } else if (directive == "include_next" || line[0] == "pop_macro") {
      throw Unreadable();
    }
  }

  void enter(Truth was_one_taken, std::string_view directive, Line line) {
    if (was_one_taken == 1) return branches_.push_back({0, 1, doubt()});
    const Truth holds = test(directive, line);
    if (holds == 0) return branches_.push_back({0, was_one_taken, doubt()});
    if (holds && was_one_taken) return branches_.push_back({1, 1, doubt()});
    branches_.push_back({std::nullopt, holds ? Truth(1) : std::nullopt, ++doubt_count_});
  }

  Word defined(std::string_view name) const {
    const auto macro = macros_.find(name);
    if (macro != macros_.end()) return {macro->second.is_doubtful ? some_number : "1"};
    return {may_be_predefined(name) ? some_number : "0"};
  }

  Truth test(std::string_view directive, Line line) {
    if (directive == "else") return 1;
    if (line.empty()) throw Unreadable();
    if (directive.ends_with("ndef")) return Condition({{{"!"}, defined(line[0].text)}}).value();
    if (directive.ends_with("def")) return Condition({{defined(line[0].text)}}).value();
    Words words;
    for (size_t i = 0; i < line.size(); ++i) {
      const bool has_parentheses = i + 3 < line.size() && line[i + 1] == "(";
      if (line[i] == "defined" && i + 1 < line.size()) {
        words.push_back(defined(line[i + 1 + has_parentheses].text));
        i += has_parentheses ? 3 : 1;
      } else {
        const bool is_doubtful = line[i].is_name() && defined(line[i].text) == some_number;
        words.push_back(is_doubtful ? Word{some_number} : line[i]);
      }
    }
    words = expand(words, 0);
    for (Word& word : words) {
      if (word.is_name()) word = {may_be_predefined(word.text) ? some_number : "0"};
    }
    return Condition(words).value();
  }

  void include(std::string_view name, unsigned depth) {
    const auto is_named = [&](const Header& header) {
      return std::ranges::count(header.names, name) != 0;
    };
    if (std::ranges::count_if(includes_.headers, is_named) != 1) throw Unreadable();
    const std::string& text = std::ranges::find_if(includes_.headers, is_named)->text;
    if (!read_once_.contains(text.data())) read(text, depth + 1);
  }

  void define(Line line) {
    Macro macro{.is_doubtful = doubt() != 0};
    size_t start = 1;
    if (line.size() > 1 && line[1] == "(" && line[0].text.end() == line[1].text.begin()) {
      macro.parameters.emplace();
      for (++start; start < line.size() && line[start++] != ")";) {
        const std::string_view name = line[start - 1].text;
        if (name != ",") macro.parameters->push_back(name == "..." ? "__VA_ARGS__" : name);
      }
    }
    macro.body.assign(line.begin() + static_cast<ptrdiff_t>(start), line.end());
    // Where the branch is not taken, the name is the built-in function's.
    if (macro.is_doubtful && may_be_special_function(line[0].text)) {
      macro = {.body = {{anything}}, .is_doubtful = true};
    }
    const auto [earlier, is_new] = macros_.try_emplace(line[0].text, macro);
    const Macro& other = earlier->second;
    const bool is_same = macro.parameters == other.parameters &&
                         std::ranges::equal(macro.body, other.body, {}, &Word::text, &Word::text);
    if (macro.is_doubtful && !is_same) {
      const bool are_alike = stand_in_for(macro) == stand_in_for(other);
      macro = {.body = {{are_alike ? stand_in_for(macro) : anything}}, .is_doubtful = true};
    }
    earlier->second = std::move(macro);
  }

  // `input` is a stack, on which an empty word marks the end of the innermost open macro.
  Words expand(const Words& words, unsigned depth) {
    if (depth > max_expansion_depth) throw Unreadable();
    Words input(words.rbegin(), words.rend());
    std::vector<Macro*> open;
    const auto has_more = [&] {
      for (; !input.empty() && input.back().text.empty(); input.pop_back(), open.pop_back()) {
        open.back()->is_expanding = false;
      }
      return !input.empty();
    };
    const auto next = [&] {
      if (!has_more()) throw Unreadable();
      spend(1);
      const Word word = input.back();
      input.pop_back();
      return word;
    };
    Words output;
    while (has_more()) {
      Word word = next();
      const auto found = macros_.find(word.text);
      Macro* const macro = found == macros_.end() ? nullptr : &found->second;
      word.is_final |= macro && macro->is_expanding;
      if (!macro || word.is_final || (macro->parameters && !(has_more() && input.back() == "("))) {
        output.push_back(word);
        continue;
      }
      const Words body = substitute(*macro, read_arguments(*macro, next), depth);
      macro->is_expanding = true;
      open.push_back(macro);
      input.emplace_back();
      input.insert(input.end(), body.rbegin(), body.rend());
    }
    return output;
  }

  static std::vector<Words> read_arguments(const Macro& macro, const auto& next) {
    if (!macro.parameters) return {};
    const size_t count = macro.parameters->size();
    std::vector<Words> arguments(1);
    next();
    for (size_t open = 1;;) {
      const Word word = next();
      if (word == "(") ++open;
      if (word == ")" && --open == 0) break;
      if (word == "," && open == 1 && arguments.size() < count) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(word);
      }
    }
    arguments.resize(count);
    return arguments;
  }

  Words substitute(const Macro& macro, const std::vector<Words>& arguments, unsigned depth) {
    const Words& body = macro.body;
    Words output;
    for (size_t i = 0; i < body.size(); ++i) {
      if (body[i] == "##") continue;
      if (body[i] == "#") {
        output.push_back({"\"\""});
        ++i;
        continue;
      }
      const bool is_joined = i > 0 && body[i - 1] == "##";
      const bool is_pasted = is_joined || (i + 1 < body.size() && body[i + 1] == "##");
      Words part{body[i]};
      for (size_t n = 0; n < arguments.size(); ++n) {
        if (body[i] != (*macro.parameters)[n]) continue;
        part = is_pasted ? arguments[n] : expand(arguments[n], depth + 1);
      }
      if (is_pasted && part.empty()) part.push_back({anything});
      spend(part.size());
      if (is_joined && !output.empty()) {
        const std::string& joined =
            result.pasted.emplace_back(std::string(output.back().text).append(part[0].text));
        spend(joined.size());
        part[0] = {joined.find('@') == std::string::npos ? std::string_view(joined) : anything};
        output.pop_back();
      }
      output.insert(output.end(), part.begin(), part.end());
    }
    return output;
  }

  const Includes& includes_;
  std::unordered_map<std::string_view, Macro> macros_;
  std::vector<Branch> branches_;
  std::set<const char*> read_once_;
  uint32_t doubt_count_ = 0;
  size_t words_left_;  // Macros and includes can double the text at each level.
};

// Those that change a type's size, or run code, leave a word that nothing understands.
Words without_attributes(const Words& words) {
  Words kept;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!is_one_of(words[i].text, {"__attribute__", "__attribute", "_Pragma"})) {
      kept.push_back(words[i]);
      continue;
    }
    for (int open = 0; ++i < words.size();) {
      if (is_one_of(words[i].text, {"ext_vector_type", "vector_size", "mode", "cleanup"})) {
        kept.push_back({anything, words[i].doubt});
      }
      open += (words[i] == "(") - (words[i] == ")");
      if (open <= 0) break;
    }
  }
  return kept;
}

}  // namespace

bool Word::is_name() const { return Token{text}.is_name(); }

Expanded preprocess(const ProgramText& program, const Includes& includes) {
  const auto asks_for_cpp = [](const std::string& flag) { return flag.find("++") != flag.npos; };
  if (!includes.are_complete || std::ranges::any_of(program.flags, asks_for_cpp)) {
    throw Unreadable();
  }
  Preprocessor preprocessor(program, includes);
  preprocessor.read(program.text, 0);
  preprocessor.result.words = without_attributes(preprocessor.result.words);
  return std::move(preprocessor.result);
}

}  // namespace kerna::compile::opencl
