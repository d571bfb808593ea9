#include "compile/signature/kernel_index.hpp"

#include <algorithm>

#include "compile/signature/symbols.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

constexpr size_t most_listed = 50;

std::string without_spaces(std::string_view name) {
  std::string packed(name);
  std::erase(packed, ' ');
  return packed;
}

// "a::b::f<c::d>", "b::f<c::d>" and "f<c::d>".
std::vector<std::string> with_fewer_namespaces(const std::string& name) {
  std::vector<std::string> names{name};
  const size_t arguments = name.find('<');
  for (size_t at = name.find("::"); at < arguments; at = name.find("::", at + 2)) {
    names.push_back(name.substr(at + 2));
  }
  return names;
}

}  // namespace

KernelIndex::KernelIndex(const std::vector<Signature>& kernels, std::string module_name)
    : kernels_(kernels), module_name_(std::move(module_name)) {
  for (Names* names : {&symbols_, &names_, &spellings_, &unqualified_}) {
    names->reserve(2 * kernels.size());
  }
  for (const Signature& kernel : kernels) {
    const auto add = [&](Names& names, const std::string& name) {
      std::vector<const Signature*>& found = names[name];
      if (found.empty() || found.back() != &kernel) found.push_back(&kernel);
    };
    add(symbols_, kernel.symbol);
    add(names_, kernel.name);
    std::vector<std::string> spellings = kernel.aliases;
    spellings.insert(spellings.end(), {kernel.name, demangle(kernel.symbol).name});
    for (const std::string& spelling : spellings) {
      const std::string packed = without_spaces(spelling);
      add(spellings_, packed);
      for (const std::string& name : with_fewer_namespaces(packed)) {
        add(unqualified_, name);
        const std::string_view bare = without_template_arguments(name);
        if (bare != name) add(templates_, std::string(bare));
      }
    }
  }
}

const Signature& KernelIndex::at(size_t index) const {
  if (index < kernels_.size()) return kernels_[index];
  fail(KERNA_ERROR_INDEX, "kernel number {} is out of range: {} has {}.", index, module_name_,
       counted(kernels_.size(), "kernel"));
}

const Signature& KernelIndex::find(std::string_view name) const {
  const std::string exact(name);
  const std::string packed = without_spaces(name.starts_with("::") ? name.substr(2) : name);
  for (const Names* names : {&symbols_, &names_, &spellings_, &unqualified_, &templates_}) {
    const auto found = names->find(names == &symbols_ || names == &names_ ? exact : packed);
    if (found != names->end()) return only(found->second, name);
  }
  fail_to_find(name);
}

const std::string& KernelIndex::lookup_name(const Signature& kernel) const {
  const std::vector<const Signature*>& namesakes = names_.at(kernel.name);
  return namesakes.size() == 1 ? kernel.name : kernel.symbol;
}

const Signature& KernelIndex::only(const std::vector<const Signature*>& found,
                                   std::string_view name) const {
  if (found.size() == 1) return *found[0];
  std::vector<std::string> choices;
  for (size_t i = 0; i < std::min(found.size(), most_listed); ++i) {
    choices.push_back(text("\"{}\" for {}", lookup_name(*found[i]), describe(*found[i])));
  }
  if (found.size() > most_listed)
    choices.push_back(text("one of {} more", found.size() - most_listed));
  fail(KERNA_ERROR_NOT_FOUND, "the name \"{}\" is ambiguous in {}; ask for {}.", name, module_name_,
       join(choices, ", or "));
}

void KernelIndex::fail_to_find(std::string_view name) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(kernels_.size(), most_listed); ++i) {
    names.push_back(lookup_name(kernels_[i]));
  }
  if (size() > most_listed) names.push_back(text("and {} more", size() - most_listed));
  const bool may_be_template = names.empty() || name.find('<') != std::string_view::npos;
  fail(KERNA_ERROR_NOT_FOUND, "no kernel \"{}\" in {}; it has{}.{}", name, module_name_,
       names.empty() ? " no kernels" : ": " + join(names),
       may_be_template ? " A template is compiled only for the instances that the options name."
                       : "");
}

}  // namespace kerna::compile
