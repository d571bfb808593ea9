#include "compile/source/macro_expansion.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "compile/source/nesting.hpp"
#include "compile/source/text_encoding.hpp"
#include "compile/source/tokens.hpp"

namespace kerna::compile {
namespace {

constexpr size_t max_nested_arguments = 1024;
constexpr size_t max_active_macros = 32768;
constexpr size_t max_held_tokens = size_t{1} << 22;
constexpr size_t max_made_tokens = size_t{1} << 26;
constexpr size_t max_pasted_bytes = size_t{1} << 26;

struct MacroDefinition {
  struct Part {
    std::string_view text;
    size_t parameter;  // past the last if it is none
  };

  std::vector<Part> body;
  size_t parameter_count = 0;
  bool is_defined = false;
  bool is_function = false;
  bool is_active = false;  // so its name stays as it is
};

// A token, or with no text the end of a macro's replacement.
struct Lexeme {
  std::string_view text;
  MacroDefinition* macro = nullptr;  // that it names and may yet call, or that it ends
};

using Lexemes = std::vector<Lexeme>;

class MacroExpander {
 public:
  MacroExpander(const ProgramText& program, const std::vector<Header>& headers) {
    for (const Header& header : headers) {
      for (const std::string& name : header.names) headers_[name].push_back(&header);
    }
    open(program.text, program.name, program.added_lines);
  }

  size_t measure() && {
    expand(0, nullptr);
    return std::max(deepest_, meter_.deepest());
  }

 private:
  struct File {
    std::string_view text;
    std::string_view name;
    size_t added_lines;
    Tokenizer tokenizer;
    Token next;
  };

  void open(std::string_view text, std::string_view name, size_t added_lines) {
    File& file = files_.emplace_back(File{text, name, added_lines, Tokenizer(text), {}});
    file.next = file.tokenizer.next();
    reading_.push_back(&file);
  }

  [[noreturn]] void refuse(const NestingExcess& excess) const {
    refuse_nesting(last_file_->name,
                   place_of(last_place_, last_file_->text, last_file_->added_lines) +
                       ", with its macros expanded,",
                   excess);
  }

  void check(size_t count, size_t limit, const char* what) const {
    if (count > limit) refuse({what, limit});
  }

  void emit(const Token& token) {
    if (const std::optional<NestingExcess> excess = meter_.take(token)) refuse(*excess);
  }

  Lexeme lexeme_of(std::string_view text) {
    const auto found = macros_.find(text);
    return {text, found == macros_.end() ? nullptr : &found->second};
  }

  // The next token outside directives; empty at the end of the program.
  std::string_view read() {
    while (!reading_.empty()) {
      File& file = *reading_.back();
      const Token token = std::exchange(file.next, file.tokenizer.next());
      if (token.text.empty()) {
        reading_.pop_back();
        continue;
      }
      last_file_ = &file;
      last_place_ = token.text.data();
      if (!token.starts_directive()) return token.text;
      std::vector<Token> line;
      while (!file.next.text.empty() && !file.next.starts_line) {
        line.push_back(std::exchange(file.next, file.tokenizer.next()));
      }
      if (!line.empty()) obey(line);
    }
    return {};
  }

  void obey(Tokens line) {
    const std::string_view directive = line[0].text;
    if (directive.starts_with("if") || directive.starts_with("el") || directive == "endif") {
      emit({"#", true});
      emit(line[0]);
      starts_line_ = true;
    } else if (line.size() < 2) {
      return;
    } else if (directive == "define") {
      define(line[1].text, line.subspan(2));
    } else if (directive == "undef") {
      macros_[line[1].text].is_defined = false;
    } else if (directive == "include") {
      const std::string_view quoted(line[1].text.begin(), line.back().text.end());
      include(quoted.substr(1, quoted.size() - 2));
    }
  }

  void include(std::string_view name) {
    const auto found = headers_.find(name);
    if (found == headers_.end()) return;
    for (const Header* header : std::exchange(found->second, {})) {
      if (!included_.insert(header).second) continue;
      normalize_text(texts_.emplace_back(header->text));
      const std::string_view clean = texts_.back();
      open(clean, texts_.emplace_back(valid_utf8(header->path)), 0);
    }
  }

  void define(std::string_view name, Tokens rest) {
    MacroDefinition macro{.is_defined = true};
    std::unordered_map<std::string_view, size_t> parameters;
    macro.is_function = !rest.empty() && rest[0] == "(" && rest[0].text.begin() == name.end();
    if (macro.is_function) {
      const size_t close = std::min(closing_bracket(rest, 0), rest.size() - 1);
      for (size_t i = 1; i < close; ++i) {
        if (rest[i].is_name()) parameters.emplace(rest[i].text, parameters.size());
        if (rest[i] == "." && (i == 1 || rest[i - 1] == ",")) {
          parameters.emplace("__VA_ARGS__", parameters.size());
        }
      }
      rest = rest.subspan(close + 1);
    }
    macro.parameter_count = parameters.size();
    for (const Token& token : rest) {
      const auto parameter = parameters.find(token.text);
      macro.body.push_back(
          {token.text, parameter == parameters.end() ? SIZE_MAX : parameter->second});
    }
    MacroDefinition& known = macros_[name];
    if (!known.is_defined || known.body.size() < macro.body.size()) known = std::move(macro);
  }

  // The next token above `floor` in the stack, or for the outermost level in the files too. It is
  // empty if there is none.
  Lexeme take(size_t floor) {
    while (stack_.size() > floor) {
      Lexeme lexeme = stack_.back();
      stack_.pop_back();
      if (lexeme.text.empty()) {
        lexeme.macro->is_active = false;
        --active_macros_;
        continue;
      }
      if (lexeme.macro && lexeme.macro->is_active) lexeme.macro = nullptr;
      return lexeme;
    }
    return nested_arguments_ == 0 ? lexeme_of(read()) : Lexeme{};
  }

  void count_made(size_t count) {
    check(made_tokens_ += count, max_made_tokens, "tokens made by macros");
    check(stack_.size() + held_tokens_, max_held_tokens, "tokens in one use of a macro");
  }

  // Counted until the use of a macro that needs it has ended.
  void hold(Lexemes& list, const Lexeme& lexeme) {
    list.push_back(lexeme);
    ++held_tokens_;
    count_made(1);
  }

  // Into `out`, or if that is null into the meter.
  void expand(size_t floor, Lexemes* out) {
    for (Lexeme lexeme = take(floor); !lexeme.text.empty(); lexeme = take(floor)) {
      if (lexeme.macro && lexeme.macro->is_defined && replace(*lexeme.macro, floor)) continue;
      if (out) {
        hold(*out, lexeme);
      } else {
        emit({lexeme.text, std::exchange(starts_line_, false)});
      }
    }
  }

  // Nothing if no bracket follows the macro's name.
  std::optional<std::vector<Lexemes>> take_arguments(const MacroDefinition& macro, size_t floor) {
    if (const Lexeme bracket = take(floor); bracket.text != "(") {
      if (!bracket.text.empty()) stack_.push_back(bracket);
      return std::nullopt;
    }
    std::vector<Lexemes> arguments(1);
    size_t depth = 0;
    for (Lexeme lexeme = take(floor); !lexeme.text.empty(); lexeme = take(floor)) {
      if (lexeme.text == ")" && depth-- == 0) break;
      depth += lexeme.text == "(";
      if (lexeme.text == "," && depth == 0 && arguments.size() < macro.parameter_count) {
        arguments.emplace_back();
      } else {
        hold(arguments.back(), lexeme);
      }
    }
    return arguments;
  }

  Lexemes expanded(const Lexemes& argument) {
    deepest_ = std::max(deepest_, ++nested_arguments_);
    check(nested_arguments_, max_nested_arguments, "levels of macros in the arguments of macros");
    const size_t floor = stack_.size();
    stack_.insert(stack_.end(), argument.rbegin(), argument.rend());
    Lexemes result;
    expand(floor, &result);
    --nested_arguments_;
    return result;
  }

  Lexeme paste(std::string_view left, std::string_view right) {
    check(pasted_bytes_ += left.size() + right.size(), max_pasted_bytes, "bytes joined by ##");
    return lexeme_of(*pasted_.insert(std::string(left).append(right)).first);
  }

  Lexemes substitute(const MacroDefinition& macro, const std::vector<Lexemes>& arguments) {
    const auto& body = macro.body;
    std::unordered_map<size_t, Lexemes> expansions;
    Lexemes result;
    size_t operand_start = 0;  // in the result, of what a ## would join its right side to
    count_made(body.size());
    for (size_t i = 0; i < body.size(); ++i) {
      const auto& [text, parameter] = body[i];
      if (text == "##") continue;
      const bool is_right_side = i != 0 && body[i - 1].text == "##";
      if (!is_right_side) operand_start = result.size();
      const Lexeme own = lexeme_of(text == "#" ? "\"\"" : text);
      std::span<const Lexeme> part(&own, 1);
      if (text == "#") {
        ++i;
      } else if (parameter < macro.parameter_count) {
        if (parameter >= arguments.size()) continue;
        part = arguments[parameter];
        if (!is_right_side && (i + 1 == body.size() || body[i + 1].text != "##")) {
          if (!expansions.contains(parameter))
            expansions[parameter] = expanded(arguments[parameter]);
          part = expansions[parameter];
        }
      }
      // In ", ## __VA_ARGS__", nothing is joined.
      if (is_right_side && !part.empty() && result.size() > operand_start &&
          result.back().text != ",") {
        result.back() = paste(result.back().text, part[0].text);
        part = part.subspan(1);
      }
      for (const Lexeme& lexeme : part) hold(result, lexeme);
    }
    return result;
  }

  // Puts a macro's replacement on the stack, to be read again. False if the name is no call.
  bool replace(MacroDefinition& macro, size_t floor) {
    const size_t held_before = held_tokens_;
    const auto arguments =
        macro.is_function ? take_arguments(macro, floor) : std::vector<Lexemes>();
    if (!arguments) return false;
    const Lexemes replacement = substitute(macro, *arguments);
    held_tokens_ = held_before;
    macro.is_active = true;
    deepest_ = std::max(deepest_, ++active_macros_);
    check(active_macros_, max_active_macros, "macros that each expand to the next");
    stack_.push_back({{}, &macro});
    stack_.insert(stack_.end(), replacement.rbegin(), replacement.rend());
    return true;
  }

  std::unordered_map<std::string_view, std::vector<const Header*>> headers_;  // by name
  std::unordered_set<const Header*> included_;
  std::deque<std::string> texts_;
  std::deque<File> files_;
  std::vector<File*> reading_;
  const File* last_file_ = nullptr;
  const char* last_place_ = nullptr;

  std::unordered_map<std::string_view, MacroDefinition> macros_;
  std::unordered_set<std::string> pasted_;
  Lexemes stack_;  // what macros have made and is still to be read, the next at its end
  size_t nested_arguments_ = 0;
  size_t active_macros_ = 0;
  size_t held_tokens_ = 0;
  size_t made_tokens_ = 0;
  size_t pasted_bytes_ = 0;

  NestingMeter meter_;
  bool starts_line_ = false;
  size_t deepest_ = 0;
};

}  // namespace

size_t measure_expansion(const ProgramText& program, const std::vector<Header>& headers) {
  if (headers.empty() && program.text.find("define") == std::string::npos) return 0;
  return MacroExpander(program, headers).measure();
}

}  // namespace kerna::compile
