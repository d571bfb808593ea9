#include "compile/link/ptx_part.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "compile/source/tokens.hpp"
#include "ptx/parse/lexer.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

Binding binding_of(const ptx::Modifiers& modifiers) {
  if (ptx::has(modifiers, ".weak") || ptx::has(modifiers, ".common")) return Binding::weak;
  return ptx::has(modifiers, ".visible") ? Binding::strong : Binding::internal;
}

// The driver and NVIDIA's libraries define these. A linker or the translator judges them.
bool is_supplied_at_load(std::string_view name) {
  return is_one_of(name, {"vprintf", "malloc", "free", "__assertfail"}) ||
         name.starts_with("__cuda") || name.starts_with("__nv_") || name.starts_with("cuda");
}

std::string sizes_of(const std::vector<ptx::Variable>& parameters) {
  std::vector<uint64_t> sizes(parameters.size());
  std::ranges::transform(parameters, sizes.begin(), &ptx::Variable::bytes);
  return join(sizes);
}

std::string form_of(const ptx::Function& function) {
  return kerna::text("a {} that takes ({}) bytes and returns ({})",
                     function.is_kernel ? "kernel" : "function", sizes_of(function.parameters),
                     sizes_of(function.results));
}

std::string form_of(const ptx::Variable& variable) {
  // "extern float table[]" states no size.
  return variable.bytes() == 0
             ? ""
             : kerna::text("{} of {} memory", counted(variable.bytes(), "byte"), variable.space);
}

}  // namespace

PtxPart::PtxPart(std::string ptx, std::string name, size_t index)
    : text_(std::move(ptx)),
      name_(std::move(name)),
      index_(index),
      module_(ptx::parse(text_, name_)) {
  const std::string_view target = module_.target.substr(0, module_.target.find(','));
  if (module_.address_bits != 64 || (target.size() == 5 && target.starts_with("sm_1"))) {
    fail(KERNA_ERROR_COMPILE,
         "cannot link {}: it must be for 64-bit addresses, and sm_20 or later.", name_);
  }
  find_symbols();
}

void PtxPart::find_symbols() {
  // A name that stands only in its declarations is not used, and needs no definition.
  std::unordered_map<std::string_view, int64_t> uses;
  for (ptx::Lexer lexer(text_, name_); lexer.peek().kind != ptx::Token::Kind::end;) {
    if (lexer.take().kind == ptx::Token::Kind::name) ++uses[lexer.last().text];
  }
  std::unordered_set<std::string_view> aliases;
  for (const ptx::Directive& directive : module_.directives) {
    if (directive.name == ".alias")
      aliases.insert(ptx::Lexer(directive.arguments, name_).peek().text);
  }
  std::map<std::string_view, LinkSymbol> found;
  const auto add = [&](const auto& declared, bool is_defined) {
    --uses[declared.name];
    if (!is_defined && found.contains(declared.name)) return;
    found[declared.name] = {std::string(declared.name),
                            is_defined ? binding_of(declared.modifiers) : Binding::reference,
                            form_of(declared)};
  };
  for (const ptx::Function& function : module_.functions) {
    add(function, function.is_defined || aliases.contains(function.name));
  }
  for (const ptx::Variable& variable : module_.variables) {
    const bool is_extern = ptx::has(variable.modifiers, ".extern");
    if (is_extern && variable.space == ".shared" && variable.bytes() == 0) {
      found[variable.name] = {std::string(variable.name), Binding::internal};  // Dynamic memory.
    } else {
      add(variable, !is_extern);
    }
  }
  for (auto& [name, symbol] : found) {
    const bool is_needless = uses[name] == 0 || is_supplied_at_load(name);
    if (symbol.binding != Binding::reference || !is_needless) symbols_.push_back(std::move(symbol));
  }
}

void PtxPart::resolve(const SymbolTable& table) {
  for (const auto& [name, binding, form] : symbols_) {
    if (binding == Binding::internal && table.is_in_several(name)) renamed_.insert(name);
    if (binding == Binding::weak && !table.is_chosen(name, index_)) overridden_.insert(name);
  }
}

std::string PtxPart::own_name(std::string_view symbol) const {
  return kerna::text("{}$part{}", symbol, index_);
}

std::string PtxPart::final_name(const std::string& symbol) const {
  if (overridden_.contains(symbol)) return "";
  return renamed_.contains(symbol) ? own_name(symbol) : symbol;
}

PtxPart::Edits PtxPart::renames() const {
  Edits edits;
  if (renamed_.empty()) return edits;
  for (ptx::Lexer lexer(text_, name_); lexer.peek().kind != ptx::Token::Kind::end;) {
    const std::string_view word = lexer.take().text;
    const bool is_operator = word == "generic" && lexer.peek() == "(";
    if (renamed_.contains(word) && !is_operator) edits[word.data()] = {word.size(), own_name(word)};
  }
  // A variable may be called "add" or "tex".
  for (const ptx::Function& function : module_.functions) {
    ptx::read_body(function, name_, [&](ptx::Statement&& statement) {
      if (const auto* step = std::get_if<ptx::Instruction>(&statement))
        edits.erase(step->opcode.data());
    });
  }
  return edits;
}

std::string PtxPart::edited(const Edits& edits) const {
  std::string result;
  const char* next = text_.data();
  for (const auto& [start, edit] : edits) {
    result.append(next, start).append(edit.second);
    next = start + edit.first;
  }
  return result.append(next, text_.data() + text_.size());
}

std::string PtxPart::text() const { return edited(renames()); }

void PtxPart::append_to(std::string& merged, uint64_t& file_count) const {
  Edits edits = renames();
  // A definition that gives way is left in place, under a name that nothing uses.
  const auto hide = [&](std::string_view name) {
    if (overridden_.contains(name)) edits[name.data()] = {name.size(), own_name(name)};
  };
  for (const ptx::Variable& variable : module_.variables) hide(variable.name);
  for (const ptx::Function& function : module_.functions) {
    if (function.is_defined) hide(function.name);
  }

  std::map<std::string_view, uint64_t> files;
  const auto renumber = [&](const ptx::Directive& directive) {
    const std::string_view number = ptx::Lexer(directive.arguments, name_).peek().text;
    const auto [entry, is_new] = files.try_emplace(number, file_count + 1);
    file_count += is_new;
    edits[number.data()] = {number.size(), std::to_string(entry->second)};
  };
  for (const ptx::Directive& directive : module_.directives) {
    if (directive.name == ".file") renumber(directive);
  }
  // A line of the merged text would mean nothing in a report. So PTX that names no source becomes
  // its own.
  const uint64_t own_file = files.empty() ? ++file_count : 0;
  for (const ptx::Function& function : module_.functions) {
    ptx::read_body(function, name_, [&](ptx::Statement&& statement) {
      const auto* directive = std::get_if<ptx::Directive>(&statement);
      if (directive && directive->name == ".loc") renumber(*directive);
      const auto* step = std::get_if<ptx::Instruction>(&statement);
      if (!step || own_file == 0) return;
      const char* start = step->guard.empty() ? step->opcode.data() : step->guard.data();
      if (!step->guard.empty())
        start = &text_[text_.rfind('@', static_cast<size_t>(start - text_.data()))];
      edits[start] = {0, kerna::text(".loc {} {} 0 ", own_file, step->line)};
    });
  }
  merged += edited(edits) + "\n";
  if (own_file == 0) return;
  std::string path = name_;
  std::ranges::replace_if(
      path, [](char c) { return c == '"' || c == '\n'; }, '?');
  merged += kerna::text(".file {} \"{}\"\n", own_file, path);
}

}  // namespace kerna::compile
