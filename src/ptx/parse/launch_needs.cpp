#include "ptx/parse/launch_needs.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

#include "ptx/limits.hpp"
#include "ptx/parse/module.hpp"

namespace kerna::ptx {
namespace {

using Edges = std::vector<std::vector<size_t>>;

// Adds to `marked` all that can be reached from it.
void spread(std::vector<bool>& marked, const Edges& edges) {
  std::vector<size_t> pending;
  for (size_t node = 0; node < marked.size(); ++node) {
    if (marked[node]) pending.push_back(node);
  }
  while (!pending.empty()) {
    const size_t node = pending.back();
    pending.pop_back();
    for (const size_t next : edges[node]) {
      if (!marked[next]) pending.push_back(next);
      marked[next] = true;
    }
  }
}

// Of a copy, that is the destination's. Empty for a generic address.
std::string_view first_space(const Instruction& instruction) {
  for (const std::string_view modifier : instruction.modifiers) {
    const std::string_view space = modifier.substr(0, modifier.find("::"));
    if (is_among(space, {".global", ".shared", ".local", ".param", ".const"})) return space;
  }
  return {};
}

enum class Touch : uint8_t { nothing, reads, writes };

// What it may do to memory that other kernels can reach.
Touch touch_of(const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  if (opcode == "call" || opcode == "brx") return Touch::writes;
  if (std::ranges::count(instruction.operands, Operand::Kind::address, &Operand::kind) == 0 ||
      is_among(opcode, {"mbarrier", "ldmatrix", "stmatrix"})) {
    return Touch::nothing;
  }
  if (is_among(first_space(instruction), {".shared", ".local", ".param"})) {
    return has(instruction.modifiers, ".global") ? Touch::reads : Touch::nothing;
  }
  const bool only_reads =
      is_among(opcode, {"ld", "ldu", "tex", "tld4", "suld", "prefetch", "prefetchu", "fence"}) ||
      has(instruction.modifiers, ".prefetch") || has(instruction.modifiers, ".load");
  return only_reads ? Touch::reads : Touch::writes;
}

// Follows each path from the kernel's start up to its first griddepcontrol.wait. A write on the way
// to a wait is never safe, though its author may think so: the pool may have given the array memory
// that the kernel ahead still uses. A path with no wait is that of a warp which leaves the waiting
// to another, and only the author knows how the two meet. If all took such a path, the kernel would
// end before the one ahead, and the next would wait for neither.
EarlyStart find_early_start(const Function& kernel, const std::string& name) {
  Edges next(1);
  std::vector<Touch> touches(1);
  std::vector<bool> waits(1), returns(1);
  const auto add_node = [&] {
    next.emplace_back();
    touches.emplace_back();
    waits.push_back(false);
    returns.push_back(false);
    return next.size() - 1;
  };
  // Labels of one name in different scopes share a node, which only adds paths.
  std::unordered_map<std::string_view, size_t> labels;
  const auto node_of = [&](std::string_view label) {
    const auto [entry, is_new] = labels.try_emplace(label);
    return is_new ? entry->second = add_node() : entry->second;
  };
  size_t last = 0;
  const auto go_on_to = [&](size_t node) { next[std::exchange(last, node)].push_back(node); };
  read_body(kernel, name, [&](Statement&& statement) {
    if (const auto* label = std::get_if<Label>(&statement)) go_on_to(node_of(label->name));
    const auto* instruction = std::get_if<Instruction>(&statement);
    if (!instruction) return;
    go_on_to(add_node());
    touches[last] = touch_of(*instruction);
    waits[last] = instruction->opcode == "griddepcontrol" && has(instruction->modifiers, ".wait");
    returns[last] = is_among(instruction->opcode, {"ret", "exit"});
    if (instruction->opcode == "bra" && !instruction->operands.empty()) {
      const size_t target = node_of(instruction->operands[0].text);
      next[last].push_back(target);
    }
    const bool ends_path =
        waits[last] || returns[last] || is_among(instruction->opcode, {"bra", "trap"});
    if (ends_path && instruction->guard.empty()) last = add_node();
  });
  returns[last] = true;

  Edges previous(next.size());
  for (size_t node = 0; node < next.size(); ++node) {
    for (const size_t after : next[node]) previous[after].push_back(node);
  }
  std::vector<bool> is_early(next.size());
  is_early[0] = true;
  spread(is_early, next);
  std::vector<bool>& leads_to_wait = waits;
  spread(leads_to_wait, previous);
  if (!leads_to_wait[0]) return EarlyStart::never;
  EarlyStart result = EarlyStart::always;
  for (size_t node = 0; node < next.size(); ++node) {
    if (!is_early[node]) continue;
    if (touches[node] == Touch::writes && leads_to_wait[node]) return EarlyStart::never;
    if (touches[node] != Touch::nothing || !leads_to_wait[node] || returns[node]) {
      result = EarlyStart::on_request;
    }
  }
  return result;
}

// What each function does, itself or in those that it calls.
class Deeds {
 public:
  Deeds(const Module& module, const std::string& name)
      : functions_(module.functions), callers_(functions_.size()) {
    for (std::vector<bool>* deed : all()) deed->resize(functions_.size());
    for (size_t index = 0; index < functions_.size(); ++index) {
      if (functions_[index].is_defined) defined_[functions_[index].name] = index;
    }
    for (size_t index = 0; index < functions_.size(); ++index) {
      read_body(functions_[index], name, [&](Statement&& statement) {
        if (const auto* instruction = std::get_if<Instruction>(&statement)) {
          note(index, *instruction);
        }
      });
    }
    for (std::vector<bool>* deed : all()) spread(*deed, callers_);
  }

  // The driver puts the address of a cooperative launch's barrier in %envreg1 and 2. grid.sync()
  // traps if that is null, and else arrives with an atomic. To read the registers alone, as
  // grid.is_valid() does and this_grid() in a debug build, needs no such launch.
  bool syncs_grid(size_t index) const {
    return finds_barrier_[index] && traps_[index] && has_atomic_[index];
  }

  bool may_store_tensors(size_t index) const { return stores_tensors_[index]; }

 private:
  std::array<std::vector<bool>*, 4> all() {
    return {&finds_barrier_, &traps_, &has_atomic_, &stores_tensors_};
  }

  void note(size_t index, const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    if (opcode == "trap") traps_[index] = true;
    if (opcode == "atom") has_atomic_[index] = true;
    if (opcode == "cp" && has(instruction.modifiers, ".tensor") &&
        touch_of(instruction) == Touch::writes) {
      stores_tensors_[index] = true;
    }
    for (const Operand& operand : instruction.operands) {
      if (operand.kind != Operand::Kind::name) continue;
      if (operand.text == "%envreg1") finds_barrier_[index] = true;
      // To take a function's address counts as calling it.
      if (const auto callee = defined_.find(operand.text); callee != defined_.end()) {
        callers_[callee->second].push_back(index);
      } else if (opcode == "call" &&
                 !is_among(operand.text, {"vprintf", "malloc", "free", "__assertfail"})) {
        stores_tensors_[index] = true;
      }
    }
  }

  const std::span<const Function> functions_;
  std::unordered_map<std::string_view, size_t> defined_;
  Edges callers_;
  std::vector<bool> finds_barrier_, traps_, has_atomic_, stores_tensors_;
};

bool mentions(const Function& function, std::string_view word) {
  return function.body.find(word) != std::string_view::npos;
}

}  // namespace

std::vector<LaunchNeeds> find_launch_needs(const Module& module, const std::string& name) {
  // Few modules have any of this, and the rest need not be read again.
  std::optional<Deeds> deeds;
  if (std::ranges::any_of(module.functions, [](const Function& function) {
        return mentions(function, "%envreg1") || mentions(function, ".tensor");
      })) {
    deeds.emplace(module, name);
  }
  // ptxas takes the memory of these loads for constant, and may move them above a wait.
  const bool has_movable_loads = std::ranges::any_of(module.functions, [](const Function& each) {
    return mentions(each, ".nc.") || mentions(each, "ldu.") || mentions(each, ".const.");
  });
  std::vector<LaunchNeeds> all(module.functions.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const Function& function = module.functions[index];
    if (!function.is_kernel) continue;
    LaunchNeeds& needs = all[index];
    needs.syncs_grid = deeds && deeds->syncs_grid(index);
    needs.may_store_tensors = !deeds || deeds->may_store_tensors(index);
    needs.grid_counts_clusters =
        std::ranges::count(function.directives, ".blocksareclusters", &Directive::name) != 0;
    if (function.body.size() <= max_studied_bytes && mentions(function, "griddepcontrol")) {
      needs.early_start = std::min(find_early_start(function, name),
                                   has_movable_loads ? EarlyStart::on_request : EarlyStart::always);
    }
  }
  return all;
}

}  // namespace kerna::ptx
