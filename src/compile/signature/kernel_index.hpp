// A module's kernels, by number and by the names that users write.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "compile/signature/signature.hpp"

namespace kerna::compile {

// The kernels must outlive it.
class KernelIndex {
 public:
  KernelIndex(const std::vector<Signature>& kernels, std::string module_name);

  uint32_t size() const { return static_cast<uint32_t>(kernels_.size()); }
  const Signature& at(size_t index) const;

  // The kernel that a user means by `name`. Fails, listing the choices, if none or several match.
  const Signature& find(std::string_view name) const;

  // A name for which find() gives this kernel: the plain one, unless it is overloaded.
  const std::string& lookup_name(const Signature& kernel) const;

 private:
  using Names = std::unordered_map<std::string, std::vector<const Signature*>>;

  const Signature& only(const std::vector<const Signature*>& found, std::string_view name) const;
  [[noreturn]] void fail_to_find(std::string_view name) const;

  const std::vector<Signature>& kernels_;
  std::string module_name_;
  // From strict to loose. The first that has a name decides.
  Names symbols_, names_, spellings_, unqualified_, templates_;
};

}  // namespace kerna::compile
