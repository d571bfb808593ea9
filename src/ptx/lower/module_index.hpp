// A module's functions, variables and source files by name, and its variables' first values.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ptx/parse/module.hpp"

namespace kerna::ptx {

struct InitialValue {
  // Some bytes of another variable's address.
  struct Address {
    uint64_t offset;
    const Variable* target;
    uint64_t addend;
    uint32_t first_byte;
    uint32_t bytes;
  };

  uint64_t bytes = 0;
  std::string start;  // the rest is zero
  std::vector<Address> addresses;
};

struct Body {
  std::vector<Statement> statements;
  uint64_t weight = 0;  // their count, in which one with many operands is several
};

// Bodies are read when first needed, and then kept. Any thread may call.
class ModuleIndex {
 public:
  // `name` is for messages.
  ModuleIndex(std::string ptx, std::string name);
  ModuleIndex(const ModuleIndex&) = delete;
  ModuleIndex& operator=(const ModuleIndex&) = delete;

  const std::string& name() const { return name_; }
  const Module& module() const { return module_; }

  // Null if there is none. A definition is preferred to a declaration.
  const Function* function(std::string_view name) const;
  const Variable* variable(std::string_view name) const;

  // Null if it weighs more than `most`.
  const Body* body(const Function& function, uint64_t most) const;

  // Those that an indirect call may reach.
  const std::vector<const Function*>& addressed_functions() const;
  uint64_t address_of(const Function& function) const;

  // The name in a .file directive; empty if there is none.
  std::string_view file(uint64_t number) const;

  // Of a .global or .const variable. Fails if it cannot be known.
  InitialValue initial_value(const Variable& variable) const;

 private:
  std::vector<const Function*> find_addressed_functions() const;

  const std::string text_;
  const std::string name_;
  const Module module_;
  std::unordered_map<std::string_view, const Function*> functions_;
  std::unordered_map<std::string_view, const Variable*> variables_;
  std::unordered_map<uint64_t, std::string_view> files_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<const Function*, Body> bodies_;
  mutable std::optional<std::vector<const Function*>> addressed_;
};

}  // namespace kerna::ptx
