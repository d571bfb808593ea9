#include "compile/opencl/reader.hpp"

#include <algorithm>
#include <utility>

#include "compile/source/tokens.hpp"

namespace kerna::compile::opencl {

std::vector<size_t> match_brackets(const Words& words) {
  std::vector<size_t> closing(words.size());
  std::vector<size_t> open;
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_one_of(words[i].text, {"(", "[", "{"})) open.push_back(i);
    if (!is_one_of(words[i].text, {")", "]", "}"})) continue;
    if (open.empty()) throw Unreadable();
    closing[open.back()] = i;
    open.pop_back();
  }
  if (!open.empty()) throw Unreadable();
  return closing;
}

Reader::Nested::Nested(Reader& reader) : depth_(reader.depth_) {
  constexpr unsigned max_depth = 200;
  if (depth_ == max_depth) throw Unreadable();
  ++depth_;
}

Reader::Reader(const Words& words, FileScope& file) : words_(words), file_(file) {
  accesses_.has_unions = file.has_unions;
}

const Word& Reader::peek(size_t ahead) const {
  if (at_ + ahead >= words_.size()) throw Unreadable();
  return words_[at_ + ahead];
}

std::string_view Reader::take() {
  const std::string_view word = peek().text;
  if (file_.steps_left == 0 || word == anything) throw Unreadable();
  --file_.steps_left;
  ++at_;
  return word;
}

bool Reader::accept(std::string_view word) { return peek() == word && !take().empty(); }

void Reader::expect(std::string_view word) {
  if (!accept(word)) throw Unreadable();
}

void Reader::read_file_scope() {
  for (size_t start = 0, i = 0; i < words_.size(); ++i) {
    const bool starts_body = i > start && words_[i] == "(" && words_[i - 1].is_name() &&
                             closing(i) + 1 < words_.size() && words_[closing(i) + 1] == "{";
    if (starts_body) {
      at_ = i;
      read_function_head(start);
      start = (i = at_) + 1;
    } else if (is_one_of(words_[i].text, {"(", "[", "{"})) {
      // A body that has no name before it could belong to a function that is taken for a built-in.
      if (words_[i] == "{" && i > 0 && is_one_of(words_[i - 1].text, {")", ";", anything})) {
        throw Unreadable();
      }
      i = closing(i);
    } else if (words_[i] == ";") {
      file_.has_variables |= declares_variable(start, i);
      at_ = std::exchange(start, i + 1);
      try {
        declaration();
      } catch (const Unreadable&) {
        // Such as a prototype. A name that is not declared can be neither assigned nor indexed.
      }
    }
  }
}

void Reader::read_function_head(size_t start) {
  const size_t end = closing(closing(at_) + 1);
  const auto all = std::span(words_).subspan(start, end + 1 - start);
  const auto is_kernel = [](const Word& word) { return word == "kernel" || word == "__kernel"; };
  const auto is_in_other_branch = [&](const Word& word) { return word.doubt != all.back().doubt; };
  const auto [entry, is_new] = file_.functions.try_emplace(
      words_[at_ - 1].text,
      Function{at_, end, std::ranges::any_of(all.first(at_ - start), is_kernel),
               std::ranges::any_of(all.subspan(at_ - start), is_in_other_branch)});
  entry->second.is_ambiguous |= !is_new;
  for (; at_ < end; ++at_) {
    if (words_[at_] != "static") continue;
    const size_t first = at_ - 1;
    while (at_ < end && words_[at_] != ";") ++at_;
    file_.has_variables |= declares_variable(first, at_);
  }
  at_ = end;
}

// As opposed to a constant, a type or a prototype.
bool Reader::declares_variable(size_t start, size_t end) const {
  const auto all = std::span(words_).subspan(start, end - start);
  const auto has = [&](std::string_view word) {
    return std::ranges::count(all, word, &Word::text) != 0;
  };
  if (all.empty() || has("typedef") || has("constant") || has("__constant") || has("sampler_t")) {
    return false;
  }
  if (all[0] == "enum" || all[0] == "struct" || all[0] == "union") {
    if (all.size() == 2 || (all.back() == "}" && (all[0] == "enum" || !has("=")))) return false;
  }
  return all.back() != ")" || has("=");
}

MemoryUse Reader::read_kernel(const Function& kernel) {
  try {
    run(kernel, nullptr);
    accesses_.conclude(use_);
  } catch (const Unreadable&) {
    // The sizes found so far still hold.
  }
  return use_;
}

// A kernel has no `arguments`.
void Reader::run(const Function& function, const std::vector<Value>* arguments) {
  if (function.is_ambiguous) throw Unreadable();
  Frame caller = std::exchange(frame_, {.scopes = {{}}});
  const size_t after_call = std::exchange(at_, function.parameters + 1);
  if (peek(1) == ")") accept("void");
  for (size_t index = 0; !accept(")"); ++index, accept(",")) {
    CType type = specifiers().type;
    const std::string_view name = declarator(type);
    if (arguments && index >= arguments->size()) throw Unreadable();
    Variable& parameter = declare(name, type);
    parameter.is_assigned = true;
    parameter.merged_at = merge_mark();
    parameter.value = arguments ? convert((*arguments)[index], type) : unknown(type);
    if (arguments) continue;
    parameter.value.object = accesses_.add_object(Dependences::Kind::parameter);
    if (parameter.value.sum) parameter.value.sum = file_.unknowns.fresh(true);
  }
  if (!arguments) constants_ = accesses_.add_object(Dependences::Kind::shared);
  const bool had_read_merged = has_read_merged_;
  statement();
  land("return");
  has_read_merged_ = had_read_merged;
  if (!frame_.gotos.empty()) accesses_.lose_order();  // One goes backwards.
  use_.branches_around_barrier |=
      frame_.barriers_at_early_return.value_or(SIZE_MAX) < barrier_count_;
  frame_ = std::move(caller);
  at_ = after_call;
}

void Reader::statement() {
  const Nested nested(*this);
  has_read_merged_ = false;
  if (accept(";")) return;
  if (accept("{")) return block();
  if (accept("if")) return if_statement();
  if (accept("switch")) return switch_statement();
  if (is_one_of(peek().text, {"for", "while", "do"})) return loop(take());
  if (is_one_of(peek().text, {"return", "break", "continue", "goto"})) {
    accept("goto");
    const std::string_view label = take();
    if (peek() != ";") expression();
    expect(";");
    frame_.exit_count += label != "continue";
    frame_.return_count += label == "return";
    return jump(label);
  }
  if (accept("case") || accept("default")) {
    if (peek() != ":") expression();
    accesses_.merge(accesses_.pending, frame_.switch_entry.stores);
    forget_assignments(frame_.switch_entry.first_assignment);
  } else if (peek().is_name() && peek(1) == ":") {
    land(take());
  } else {
    if (starts_type()) return declaration();
    expression();
    return expect(";");
  }
  expect(":");
  statement();
}

void Reader::block() {
  frame_.scopes.emplace_back();
  while (!accept("}")) statement();
  frame_.scopes.pop_back();
}

void Reader::if_statement() {
  expect("(");
  const std::optional<Linear> condition = expression().sum;
  expect(")");
  const size_t barriers = barrier_count_;
  const bool is_on_merged = has_read_merged_;
  const size_t accesses = load_count_ + store_count_;
  const size_t work = barrier_count_ + store_count_;
  const size_t returns = frame_.return_count;
  const size_t first = assignments_.size();
  Stores other = accesses_.pending;
  statement();
  forget_assignments(first);
  std::swap(other, accesses_.pending);
  const bool has_else = accept("else");
  if (has_else) statement();
  forget_assignments(first);
  accesses_.merge(accesses_.pending, other);
  if (condition && condition->constant()) return;
  if (barrier_count_ != barriers) mark_merged(first);
  use_.branches_around_barrier |= is_on_merged && load_count_ + store_count_ != accesses;
  use_.branches_around_barrier |= has_else && barrier_count_ != barriers;
  if (frame_.return_count != returns && barrier_count_ + store_count_ != work) {
    frame_.barriers_at_early_return =
        std::min(frame_.barriers_at_early_return.value_or(barriers), barriers);
  }
}

// The first pass has the values from before the loop. The second stands for all the later ones.
// A variable that takes a uniform step in both passes keeps its stride along a row, by induction.
void Reader::loop(std::string_view keyword) {
  const auto read_if_present = [&](std::string_view end) {
    const std::optional<Linear> value = peek() != end ? expression().sum : Linear(1);
    expect(end);
    return value ? value->constant() : std::nullopt;
  };
  const auto leave_or_stay = [&] {
    const Stores staying = accesses_.pending;
    jump("break");
    accesses_.pending = staying;
  };
  auto outer_break = frame_.gotos.extract("break");
  auto outer_continue = frame_.gotos.extract("continue");
  frame_.scopes.emplace_back();
  if (keyword != "do") expect("(");
  const size_t head_end = closing(at_ - 1);
  if (keyword == "for") statement();
  const size_t start = at_;
  const size_t first = assignments_.size();
  const size_t exits_before = frame_.exit_count;
  const size_t barriers = barrier_count_;
  bool may_be_skipped = false;
  Starts counters;
  for (int pass = 0; pass < 2; ++pass, ++repeats_) {
    const size_t first_of_pass = assignments_.size();
    at_ = start;
    if (keyword != "do") {
      const bool has_condition = peek() != ";";
      const std::optional<int64_t> holds = read_if_present(keyword == "for" ? ";" : ")");
      may_be_skipped |= pass == 0 && !holds;
      if (has_condition) leave_or_stay();
    }
    const size_t step = keyword == "do" ? 0 : std::exchange(at_, head_end + 1);
    statement();
    land("continue");
    if (keyword == "for") {
      const size_t end = std::exchange(at_, step);
      read_if_present(")");
      at_ = end;
    } else if (keyword == "do") {
      expect("while");
      read_if_present(";");
      leave_or_stay();
    }
    const Starts stepped = find_uniform_steps(first_of_pass);
    forget_assignments(first);
    accesses_.forget_offsets();
    // On the way out, a counter has the value at which that one work-item stopped.
    if (pass == 0 && frame_.exit_count == exits_before) counters = stepped;
    for (const auto& [counter, initial] : counters) {
      if (pass == 0) counter->value.sum = initial + file_.unknowns.fresh(true);
      if (!stepped.contains(counter)) accesses_.lose_strides();
    }
  }
  repeats_ -= 2;
  accesses_.pending.clear();
  land("break");
  const bool has_several_exits = may_be_skipped || frame_.exit_count != exits_before;
  if (has_several_exits && barrier_count_ != barriers) mark_merged(first);
  frame_.scopes.pop_back();
  frame_.gotos.insert(std::move(outer_break));
  frame_.gotos.insert(std::move(outer_continue));
}

Reader::Starts Reader::find_uniform_steps(size_t first) const {
  Starts starts;
  for (const auto& [variable, before] : std::span(assignments_).subspan(first)) {
    if (before && variable->value.sum) starts.try_emplace(variable, *before);
  }
  std::erase_if(starts, [](const auto& start) {
    return !(*start.first->value.sum - start.second).is_uniform();
  });
  return starts;
}

void Reader::switch_statement() {
  expect("(");
  expression();
  expect(")");
  auto outer_break = frame_.gotos.extract("break");
  Jump outer = std::exchange(frame_.switch_entry, {accesses_.pending, assignments_.size()});
  const size_t barriers = barrier_count_;
  conditionally([&] {
    statement();
    land("break");
  });
  use_.branches_around_barrier |= barrier_count_ != barriers;
  frame_.switch_entry = std::move(outer);
  frame_.gotos.insert(std::move(outer_break));
}

void Reader::jump(std::string_view label) {
  Jump& jump = frame_.gotos[label];
  accesses_.merge(jump.stores, std::exchange(accesses_.pending, {}));
  jump.first_assignment = std::min(jump.first_assignment, assignments_.size());
}

void Reader::land(std::string_view label) {
  const auto jump = frame_.gotos.extract(label);
  if (!jump) return;
  accesses_.merge(accesses_.pending, jump.mapped().stores);
  forget_assignments(jump.mapped().first_assignment);
}

// Where paths meet, what some of them assigned is no longer known.
void Reader::forget_assignments(size_t first) {
  for (size_t i = first; i < assignments_.size(); ++i) {
    if (file_.steps_left == 0) throw Unreadable();
    --file_.steps_left;
    Value& value = assignments_[i].variable->value;
    if (value.sum) value.sum = file_.unknowns.fresh();
  }
}

void Reader::mark_merged(size_t first_assignment) {
  for (const Assignment& assignment : std::span(assignments_).subspan(first_assignment)) {
    assignment.variable->merged_at = barrier_count_;
  }
}

// For a variable that takes its value from this statement.
std::optional<size_t> Reader::merge_mark() const {
  return has_read_merged_ ? std::optional(barrier_count_) : std::nullopt;
}

ProgramUse find_memory_use(const ProgramText& program, const Includes& includes) {
  try {
    return find_memory_use(preprocess(program, includes).words);
  } catch (const Unreadable&) {
    return {};
  }
}

// Its declaration then has that word, or else a type that is declared outside the functions does.
bool may_pass_local_to_static(const Words& words) {
  if (std::ranges::count(words, anything, &Word::text) != 0) return true;
  if (std::ranges::count(words, "static", &Word::text) == 0) return false;
  size_t depth = 0;
  bool is_in_function = false;
  bool is_suspect = false;
  bool has_local = false;
  for (size_t at = 0; at < words.size(); ++at) {
    const Word& word = words[at];
    if (word == "{" && depth++ == 0) is_in_function = at > 0 && words[at - 1] == ")";
    if (!is_in_function) {
      is_suspect |= is_one_of(word.text, {"static", "typedef", "{"});
      has_local |= is_one_of(word.text, {"local", "__local"});
      if (is_suspect && has_local) return true;
    }
    if (word == "}" && depth > 0) --depth;
    if (depth == 0 && (word == ";" || is_in_function))
      is_in_function = is_suspect = has_local = false;
  }
  return false;
}

ProgramUse find_memory_use(const Words& words) {
  ProgramUse use;
  use.may_pass_local_to_static = may_pass_local_to_static(words);
  try {
    use.may_have_barriers = std::ranges::any_of(words, [](const Word& word) {
      return word == anything || word.text.find("barrier") != std::string_view::npos ||
             (word.text.find("group_") != std::string_view::npos && word != "get_group_id");
    });
    use.may_have_loops = std::ranges::any_of(words, [](const Word& word) {
      return is_one_of(word.text, {"for", "while", "goto", anything});
    });
    // Loops are read twice, and helpers at each call.
    FileScope file{.closing = match_brackets(words),
                   .steps_left = 200'000 + 16 * words.size(),
                   .has_unions = std::ranges::count(words, "union", &Word::text) != 0};
    Reader(words, file).read_file_scope();
    use.may_have_variables = file.has_variables;
    for (const auto& [name, function] : file.functions) {
      if (function.is_kernel) {
        use.kernels[std::string(name)] = Reader(words, file).read_kernel(function);
      }
    }
  } catch (const Unreadable&) {
    // Nothing is proved.
  }
  return use;
}

}  // namespace kerna::compile::opencl
