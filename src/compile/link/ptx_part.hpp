// A module of PTX as a part of a link: its symbols, and its text made fit to stand beside others'.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compile/link/symbol_table.hpp"
#include "ptx/parse/module.hpp"

namespace kerna::compile {

class PtxPart {
 public:
  // `index` is its place among the parts.
  PtxPart(std::string ptx, std::string name, size_t index);
  PtxPart(const PtxPart&) = delete;
  PtxPart& operator=(const PtxPart&) = delete;

  const ptx::Module& module() const { return module_; }
  const std::vector<LinkSymbol>& symbols() const { return symbols_; }

  // Renames the internal symbols whose names other parts have too, and learns which of its weak
  // definitions give way to others'. The rest needs this done.
  void resolve(const SymbolTable& table);

  // What a symbol that it defines is now called; empty if it gave way.
  std::string final_name(const std::string& symbol) const;

  // For a linker.
  std::string text() const;

  // Appends it to the earlier parts' text, which has that many `.file`s, to make one module.
  void append_to(std::string& merged, uint64_t& file_count) const;

 private:
  // By where it starts in the text: the bytes that it replaces, and with what.
  using Edits = std::map<const char*, std::pair<size_t, std::string>>;

  void find_symbols();
  Edits renames() const;
  std::string edited(const Edits& edits) const;
  std::string own_name(std::string_view symbol) const;

  const std::string text_;
  const std::string name_;
  const size_t index_;
  const ptx::Module module_;
  std::vector<LinkSymbol> symbols_;
  std::set<std::string, std::less<>> renamed_;
  std::set<std::string, std::less<>> overridden_;
};

}  // namespace kerna::compile
