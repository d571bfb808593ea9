#include "compile/source/nesting.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "compile/source/tokens.hpp"
#include "os/process.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

constexpr size_t max_brackets = 1024;
constexpr size_t max_template_arguments = 256;
constexpr size_t max_type_chain = 1024;
constexpr size_t max_operators = 32768;

}  // namespace

// Follows brackets, and within each the operators and else branches that a parser stacks up.
class ExpressionMeter {
 public:
  size_t brackets() const { return levels_.size() - 1; }
  size_t depth() const { return levels_.back().depth(); }

  void close_to(size_t count) { levels_.resize(std::min(levels_.size(), count + 1)); }

  void take(const Token& token, const Token& before) {
    const Token earlier = std::exchange(earlier_, before);
    Level& level = levels_.back();
    if (std::exchange(level.has_ended, false)) level.elses = token == "else" ? level.elses + 1 : 0;
    switch (token.text.size() == 1 ? token.text[0] : 0) {
      case '(':
        // Macros are often called one after another, with nothing between.
        level.operators += !before.is_name() || is_one_of(before.text, {"if", "for", "while"});
        levels_.push_back({.outer = level.depth() + 1, .is_list = false});
        break;
      case '[':
        ++level.operators;
        levels_.push_back({.outer = level.depth() + 1});
        break;
      case '{': {
        // In doubt it is a list: "(float[]){" and "Table t{" are, and within one, so is any brace.
        const bool is_block =
            before == ")" ? earlier != "]"
                          : !level.is_list && is_one_of(before.text, {"{", "}", ";", "else", "do"});
        levels_.push_back({.outer = level.depth() + 1, .is_list = !is_block});
        break;
      }
      case ')':
      case ']':
      case '}':
        if (brackets() != 0) levels_.pop_back();
        if (token == "}") levels_.back().end_statement();
        break;
      case ';': level.end_statement(); break;
      case ',': level.operators = level.is_list ? 0 : level.operators + 1; break;
      case ':': level.operators += earlier == ":"; break;  // One label after another.
      case 0: level.operators += token == "do" || token == "sizeof"; break;
      default: level.operators += std::string_view("+-*/%&|^!~<>=?.").find(token.text) != npos;
    }
  }

 private:
  static constexpr size_t npos = std::string_view::npos;

  struct Level {
    size_t outer = 0;
    bool is_list = true;  // so a comma is no operator
    bool has_ended = false;
    size_t elses = 0;
    size_t operators = 0;

    size_t depth() const { return outer + elses + operators; }
    void end_statement() { operators = 0, has_ended = true; }
  };

  std::vector<Level> levels_{1};
  Token earlier_;  // the one before the one before
};

// Only a parser can tell a bracket from a comparison, but "A<B<C<" and ">>>" leave no doubt.
class TemplateMeter {
 public:
  size_t depth() const { return std::max(opened_, closed_); }

  void take(const Token& token, const Token& before) {
    closed_ = token == ">" ? closed_ + 1 : 0;
    if (token == "<" && before.is_name()) {
      ++opened_;
    } else if (!token.is_name() && token != "::") {
      opened_ = 0;
    }
  }

 private:
  size_t opened_ = 0;
  size_t closed_ = 0;
};

// Follows types that are defined by earlier ones: typedefs, aliases and structs.
class TypeMeter {
 public:
  size_t depth() const { return depth_; }

  void take(const Token& token, const Token& before, size_t brackets) {
    if (!is_defining_) {
      if (!token.is_name() ||
          !is_one_of(token.text, {"typedef", "using", "struct", "class", "union"}))
        return;
      is_defining_ = true;
      is_typedef_ = token == "typedef";
      brackets_ = brackets;
      depth_ = 0;
      names_.clear();
    } else if (brackets < brackets_ ||
               (brackets == brackets_ && (token == ";" || (token == "}" && !is_typedef_)))) {
      is_defining_ = false;
      // Only the first definition counts, since many classes each have their own `type`.
      for (const std::string_view name : names_) depths_.try_emplace(name, depth_ + 1);
    } else if (token.is_name()) {
      if (const auto known = depths_.find(token.text); known != depths_.end()) {
        depth_ = std::max(depth_, known->second);
      } else if (brackets == brackets_ &&
                 is_one_of(before.text, {"using", "struct", "class", "union"})) {
        names_.push_back(token.text);
      }
    }
    if (is_typedef_ && before.is_name() && brackets <= brackets_ + 1 &&
        (token == "[" ? brackets == brackets_ + 1 : token == ";" && brackets == brackets_)) {
      depths_.try_emplace(before.text, depth_ + 1);
      is_typedef_ = false;
    }
  }

 private:
  std::unordered_map<std::string_view, size_t> depths_;
  std::vector<std::string_view> names_;
  bool is_defining_ = false;
  bool is_typedef_ = false;
  size_t brackets_ = 0;
  size_t depth_ = 0;
};

class NestingMeter::Measures {
 public:
  size_t deepest() const { return deepest_; }

  std::optional<NestingExcess> take(const Token& token) {
    if (token.starts_line) start_line(token);
    const Token before = std::exchange(before_, token);
    if (before.starts_directive()) start_directive(token);
    ExpressionMeter& meter = directive_ ? *directive_ : code_;
    // After "#define END }", the text's brackets no longer balance.
    hides_closers_ |= directive_ && meter.brackets() == 0 && (token == "}" || token == ")");
    if (hides_closers_ && meter.brackets() == max_brackets) meter = {};
    meter.take(token, before);
    templates_.take(token, before);
    if (!directive_) types_.take(token, before, meter.brackets());

    deepest_ = std::max({deepest_, meter.depth(), types_.depth(), templates_.depth()});
    if (meter.brackets() > max_brackets) return {{"levels of brackets", max_brackets}};
    if (conditions_.size() > max_brackets) return {{"levels of #if", max_brackets}};
    if (templates_.depth() > max_template_arguments) {
      return {{"levels of template arguments", max_template_arguments}};
    }
    if (types_.depth() >= max_type_chain) {
      return {{"types that are each defined by the one before", max_type_chain}};
    }
    if (meter.depth() > max_operators) {
      return {{"operators and else branches in one statement", max_operators}};
    }
    return std::nullopt;
  }

 private:
  void start_line(const Token& token) {
    directive_.reset();
    if (token.starts_directive()) directive_.emplace();
  }

  // The branches of an #if may each open the same bracket.
  void start_directive(const Token& name) {
    if (name.text.starts_with("if")) {
      conditions_.push_back(code_.brackets());
    } else if (!conditions_.empty() && name == "endif") {
      conditions_.pop_back();
    } else if (!conditions_.empty() && name.text.starts_with("el")) {
      code_.close_to(conditions_.back());
    }
  }

  ExpressionMeter code_;
  std::optional<ExpressionMeter> directive_;
  TemplateMeter templates_;
  TypeMeter types_;
  std::vector<size_t> conditions_;  // the brackets that were open at each #if
  Token before_;
  bool hides_closers_ = false;
  size_t deepest_ = 0;
};

NestingMeter::NestingMeter() : measures_(std::make_unique<Measures>()) {}
NestingMeter::~NestingMeter() = default;

std::optional<NestingExcess> NestingMeter::take(const Token& token) {
  return measures_->take(token);
}

size_t NestingMeter::deepest() const { return measures_->deepest(); }

void refuse_nesting(std::string_view name, const std::string& place, const NestingExcess& excess) {
  fail(KERNA_ERROR_COMPILE,
       "cannot compile {}: {} is nested too deeply; the limit is {} {}. Split it up.", name, place,
       excess.limit, excess.what);
}

size_t measure_nesting(std::string_view text, std::string_view name, size_t added_lines) {
  NestingMeter meter;
  Tokenizer tokenizer(text);
  for (Token token = tokenizer.next(); !token.text.empty(); token = tokenizer.next()) {
    if (const std::optional<NestingExcess> excess = meter.take(token)) {
      refuse_nesting(name, place_of(token.text.data(), text, added_lines), *excess);
    }
  }
  return meter.deepest();
}

void with_stack_for(size_t nesting, const std::function<void()>& compile) {
  // Any thread's stack holds this much.
  constexpr size_t shallow = 100;
  constexpr size_t level_bytes = 8 << 10;
  constexpr size_t other_bytes = 32 << 20;
  if (nesting <= shallow) return compile();
  run_on_large_stack(other_bytes + nesting * level_bytes, compile);
}

}  // namespace kerna::compile
