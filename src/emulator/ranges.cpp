#include "emulator/ranges.hpp"

#include <algorithm>
#include <cstring>

#include "compile/signature/symbols.hpp"
#include "os/mapped.hpp"
#include "support/text.hpp"

namespace kerna::opencl {
namespace {

uint64_t word_at(const void* bytes, uint64_t offset) {
  uint64_t word = 0;
  std::memcpy(&word, static_cast<const char*>(bytes) + offset, sizeof word);
  return word;
}

ptx::Range named_range(const backend::Span& span, const std::string& name, bool is_whole = true) {
  return {span.first, span.last, reinterpret_cast<uintptr_t>(name.c_str()), is_whole};
}

}  // namespace

RangeFinder::RangeFinder(const Target& target, const TranslatedCode& code,
                         const compile::Signature& signature)
    : memory_(target.host_memory),
      code_(code),
      keeps_to_views_(code.settings.checks == ptx::Checks::views) {
  for (const compile::Parameter& parameter : signature.parameters) {
    std::string name = text("argument {}", names_.size() + 1);
    if (!parameter.name.empty()) name += text(" ({})", parameter.name);
    names_.push_back({name, "the allocation behind " + name, parameter.name, parameter.type.bytes});
  }
  for (const auto& [variable, slot] : code.translation.needs.variables) {
    names_.push_back({"the variable " + compile::demangle(std::string(variable->name)).name});
  }
  const ptx::Needs& needs = code.translation.needs;
  for (const ptx::Slot& member : needs.members) {
    const auto holder =
        std::ranges::upper_bound(needs.parameters, member.offset, {}, &ptx::Slot::offset) - 1;
    const std::string name =
        text("the pointer at byte {} of {}", member.offset - holder->offset,
             names_[static_cast<size_t>(holder - needs.parameters.begin())].own);
    names_.push_back({name, "the allocation behind " + name});
  }
}

ptx::Range RangeFinder::of_array(const backend::Argument& argument, const Names& names) const {
  const uint64_t start = argument.place.memory->address;
  backend::Span view{start + argument.span.first, start + argument.span.last};
  const std::optional<backend::Span> allocation = memory_.find(view.first);
  // Around a view of someone else's memory there may well be more of it.
  if (!allocation || view.first >= allocation->last) {
    return named_range(view, names.own, keeps_to_views_);
  }
  view.last = std::min(view.last, allocation->last);
  if (keeps_to_views_ || view == *allocation) return named_range(view, names.own);
  return named_range(*allocation, names.of_allocation);
}

// Only a guess, which makes the checks quick. A raw pointer may start outside its array.
ptx::Range RangeFinder::of_address(uint64_t address, const Names& names) const {
  if (const auto allocation = memory_.find(address)) {
    return named_range(*allocation, address == allocation->first ? names.own : names.of_allocation,
                       false);
  }
  if (code_.keeps_to_arrays) return named_range({address, address}, names.own, false);
  if (keeps_to_views_ || !is_mapped(address)) return {};
  return {ptx::NULL_BYTES, uint64_t{1} << ptx::ADDRESS_BITS};
}

void RangeFinder::fill(std::span<const backend::Argument> arguments,
                       std::span<std::byte> launch) const {
  using Kind = backend::Argument::Kind;
  const ptx::Needs& needs = code_.translation.needs;
  std::byte* next = launch.data() + needs.ranges_offset();
  const auto add = [&](const ptx::Range& range) {
    std::memcpy(next, &range, sizeof range);
    next += sizeof range;
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    const backend::Argument& argument = arguments[i];
    if (argument.kind == Kind::memory) {
      add(of_array(argument, names_[i]));
    } else if (argument.kind != Kind::address) {
      add({});
    } else {
      add(argument.immediate[0] == 0 ? named_range({}, names_[i].own)
                                     : of_address(argument.immediate[0], names_[i]));
    }
  }
  for (size_t i = 0; i < code_.variables.size(); ++i) {
    const Memory& variable = *code_.variables[i];
    add(named_range({variable.address, variable.address + variable.bytes},
                    names_[arguments.size() + i].own));
  }
  const Names* names = names_.data() + arguments.size() + code_.variables.size();
  for (const ptx::Slot& member : needs.members) {
    add(of_address(word_at(launch.data(), sizeof(ptx::LaunchHeader) + member.offset), *names++));
  }
}

std::vector<races::NamedMemory> RangeFinder::name_memory(std::span<const std::byte> launch) const {
  const ptx::Needs& needs = code_.translation.needs;
  std::vector<ptx::Slot> slots = needs.parameters;
  for (const auto& variable : needs.variables) slots.push_back(variable.second);
  slots.insert(slots.end(), needs.members.begin(), needs.members.end());
  std::vector<races::NamedMemory> all;
  for (size_t i = 0; i < slots.size(); ++i) {
    ptx::Range range{};
    std::memcpy(&range, &launch[needs.ranges_offset() + i * sizeof range], sizeof range);
    races::NamedMemory& memory = all.emplace_back();
    if (range.name == 0) continue;
    const uint64_t pointer = word_at(launch.data(), sizeof(ptx::LaunchHeader) + slots[i].offset);
    const Names& names = names_[i];
    memory = {names.own,
              names.identifier,
              range.first,
              range.last,
              std::max(pointer, range.first),
              names.element_bytes};
  }
  return all;
}

std::vector<ptx::Range> RangeFinder::find_further(
    std::span<const backend::Argument> arguments) const {
  const ptx::Needs& needs = code_.translation.needs;
  std::vector<uint64_t> views;  // where they start
  std::vector<uint64_t> words;  // that may be the addresses of other arrays
  for (size_t i = 0; i < arguments.size(); ++i) {
    const backend::Argument& argument = arguments[i];
    if (argument.kind == backend::Argument::Kind::memory) {
      views.push_back(argument.place.memory->address + argument.span.first);
      continue;
    }
    for (uint64_t at = 0; at + sizeof at <= needs.parameters[i].bytes; at += sizeof at) {
      words.push_back(word_at(argument.data(), at));
    }
  }
  // The allocation of an argument is left out, or it would hide an overrun of the view.
  std::vector<ptx::Range> ranges;
  for (const backend::Span& span : memory_.spans()) {
    const auto holds = [&](uint64_t address) {
      return span.first <= address && address < span.last;
    };
    if (std::ranges::any_of(words, holds) ||
        (needs.loads_addresses && std::ranges::none_of(views, holds))) {
      ranges.push_back({span.first, span.last});
    }
  }
  if (const backend::Span heap = peek_heap(); heap.first != 0)
    ranges.push_back({heap.first, heap.last});
  return ranges;
}

}  // namespace kerna::opencl
