#include "compile/link/symbol_table.hpp"

#include <algorithm>
#include <span>

#include "compile/signature/symbols.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

constexpr size_t most_link_problems = 20;

}  // namespace

std::string readable_symbol(const std::string& symbol) {
  const auto [name, parameters] = demangle(symbol);
  return parameters ? text("{}({})", name, *parameters) : name;
}

SymbolTable::SymbolTable(const Link& link, const std::vector<std::vector<LinkSymbol>>& symbols)
    : link_(link) {
  for (size_t part = 0; part < symbols.size(); ++part) {
    for (const auto& [name, binding, form] : symbols[part]) {
      entries_[name].push_back({part, binding, form});
    }
  }
  std::vector<std::string> problems;
  for (const auto& [name, entries] : entries_) {
    const Entry* chosen = definition_in(entries);
    for (const Entry& other : entries) {
      if (!chosen || &other == chosen || other.binding == Binding::internal) continue;
      if (other.binding == Binding::strong) {
        problems.push_back(
            text("{} is defined twice, in {} and in {}. Keep one, or make it static.",
                 readable_symbol(name), name_of(*chosen), name_of(other)));
      } else if (!other.form.empty() && !chosen->form.empty() && other.form != chosen->form) {
        problems.push_back(text("{} is {} in {}, but {} in {}.", readable_symbol(name), other.form,
                                name_of(other), chosen->form, name_of(*chosen)));
      }
    }
  }
  if (!problems.empty()) fail_to_link(link, problems);
}

void SymbolTable::require_definitions(std::string_view form) const {
  std::vector<std::string> problems;
  for (const auto& [name, entries] : entries_) {
    const auto user = std::ranges::find(entries, Binding::reference, &Entry::binding);
    if (user == entries.end() || definition_in(entries)) continue;
    if (!form.empty() && user->form != form) continue;
    problems.push_back(text("{} is undefined: {} uses it, and no part defines it.{}",
                            readable_symbol(name), name_of(*user),
                            problems.size() < most_link_problems ? advice_for(name) : ""));
  }
  if (!problems.empty()) fail_to_link(link_, problems);
}

bool SymbolTable::is_chosen(const std::string& name, size_t part) const {
  const Entry* chosen = definition_in(entries_.at(name));
  return chosen && chosen->part == part;
}

// The first strong one, or else the first weak one.
const SymbolTable::Entry* SymbolTable::definition_in(const Entries& entries) {
  const Entry& best = *std::ranges::max_element(entries, {}, &Entry::binding);
  return best.binding >= Binding::weak ? &best : nullptr;
}

std::string SymbolTable::advice_for(const std::string& undefined) const {
  const std::string wanted = demangle(undefined).name;
  for (const auto& [name, entries] : entries_) {
    const Entry& best = *std::ranges::max_element(entries, {}, &Entry::binding);
    if (best.binding == Binding::reference || demangle(name).name != wanted) continue;
    if (name != undefined) {
      return text(" {} has {}: compare their parameters, and whether each is extern \"C\".",
                  name_of(best), readable_symbol(name));
    }
    const bool is_ptx = link_.parts[best.part].source.format == KERNA_FORMAT_PTX;
    return text(" The one in {} is static{}.", name_of(best),
                is_ptx ? ", or was compiled without -rdc=true" : "");
  }
  return "";
}

const std::string& SymbolTable::name_of(const Entry& entry) const {
  return link_.parts[entry.part].source.name;
}

void fail_to_link(const Link& link, const std::vector<std::string>& problems) {
  const size_t shown = std::min(problems.size(), most_link_problems);
  fail(KERNA_ERROR_COMPILE, "cannot link {}:{}{}{}", link.name, shown == 1 ? " " : "\n",
       join(std::span(problems).first(shown), "\n"),
       shown == problems.size() ? "" : text("\nThere are {} more.", problems.size() - shown));
}

}  // namespace kerna::compile
