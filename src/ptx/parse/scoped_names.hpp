// What each name in a body stands for, as its braces open and close.
#pragma once

#include <optional>
#include <unordered_map>
#include <utility>

#include "ptx/parse/module.hpp"

namespace kerna::ptx {

template <class Meaning>
class ScopedNames {
 public:
  void declare(std::string_view name, Meaning meaning) {
    std::optional<Meaning>& entry = names_[name];
    shadowed_.emplace_back(name, entry);
    entry = meaning;
  }

  // Declares variables, which each call does again for its "param0". Registers declared as a range
  // last for the whole body.
  template <class Make>
  void follow(const Statement& statement, const Make& make) {
    if (const auto* variable = std::get_if<Variable>(&statement)) {
      if (variable->register_count == 0) declare(variable->name, make(*variable));
    } else if (std::holds_alternative<ScopeStart>(statement)) {
      scopes_.push_back(shadowed_.size());
    } else if (std::holds_alternative<ScopeEnd>(statement) && !scopes_.empty()) {
      for (; shadowed_.size() > scopes_.back(); shadowed_.pop_back()) {
        names_[shadowed_.back().first] = shadowed_.back().second;
      }
      scopes_.pop_back();
    }
  }

  // The parts of a vector register, %v.x and %v.y, count as one.
  template <class Make>
  Meaning look_up(std::string_view name, const Make& if_new) {
    std::optional<Meaning>& entry = names_[name.substr(0, name.find('.'))];
    if (!entry) entry = if_new();
    return *entry;
  }

  bool contains(std::string_view name) const { return names_.contains(name); }

 private:
  std::unordered_map<std::string_view, std::optional<Meaning>> names_;
  std::vector<std::pair<std::string_view, std::optional<Meaning>>> shadowed_;
  std::vector<size_t> scopes_;  // how much of shadowed_ belongs to the scopes around each
};

}  // namespace kerna::ptx
