// Which part of a link defines each symbol.
//
// Kerna decides this itself, since the vendors' linkers cannot be trusted to refuse. nvJitLink
// reports success for a symbol that is defined twice, and for a call that does not match its
// function. PoCL links such a call, and aborts at the launch.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compile/compile.hpp"

namespace kerna::compile {

enum class Binding : uint8_t {
  reference,  // it is used here, and defined elsewhere
  internal,   // no other part sees it
  weak,       // several parts may define it, as with a template's instance
  strong,
};

struct LinkSymbol {
  std::string name;
  Binding binding;
  // Such as "a function of (4, 8) bytes". All parts that state one must state the same.
  std::string form;
};

class SymbolTable {
 public:
  // `symbols` has a list for each part. Fails for those that are defined twice, or whose forms
  // differ. The link must outlive this.
  SymbolTable(const Link& link, const std::vector<std::vector<LinkSymbol>>& symbols);

  // Fails, naming them, for references that no part defines.
  // Given a `form`, it looks only at those.
  void require_definitions(std::string_view form = "") const;

  // Whether this part's definition is the one that all parts use.
  bool is_chosen(const std::string& name, size_t part) const;
  // Whether more than one part has something of this name.
  bool is_in_several(const std::string& name) const { return entries_.at(name).size() > 1; }

 private:
  struct Entry {
    size_t part;
    Binding binding;
    std::string form;
  };
  using Entries = std::vector<Entry>;

  static const Entry* definition_in(const Entries& entries);
  std::string advice_for(const std::string& undefined) const;
  const std::string& name_of(const Entry& entry) const;

  const Link& link_;
  std::map<std::string, Entries> entries_;
};

// "scale(float, int)" for its mangled name.
std::string readable_symbol(const std::string& symbol);

// Each problem is a line of the message.
[[noreturn]] void fail_to_link(const Link& link, const std::vector<std::string>& problems);

}  // namespace kerna::compile
