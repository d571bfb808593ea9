// Finds which addresses are surely a pointer parameter or a variable, plus numbers. C++ demands
// that those stay within that one.
#include <algorithm>
#include <map>

#include "ptx/passes/passes.hpp"

namespace kerna::ptx {
namespace {

// What a register holds: an address from one origin, or one of these.
using Held = uint32_t;
constexpr Held unset = UINT32_MAX;
constexpr Held plain = UINT32_MAX - 1;     // a number, or an address that was loaded
constexpr Held anything = UINT32_MAX - 2;  // such as the distance between two arrays

Held either(Held a, Held b) { return a == unset || a == b ? b : b == unset ? a : anything; }

Held sum(Held a, Held b) {
  if (a == unset || b == unset) return unset;
  return a == plain ? b : b == plain ? a : anything;
}

Held result_of(const Step& step, const std::vector<Held>& held) {
  const ProvenanceRule::Kind kind = step.provenance_rule.kind;
  const std::vector<Register>& parents = step.provenance_rule.parents;
  const std::optional<OriginId>& origin = step.provenance_rule.origin;
  if (kind == ProvenanceRule::Kind::forgets) return plain;
  if (kind == ProvenanceRule::Kind::chooses) {
    Held result = origin.value_or(parents.empty() ? plain : unset);
    for (const Register parent : parents) result = either(result, held[parent]);
    return result;
  }
  Held result = !origin ? plain : kind == ProvenanceRule::Kind::offsets ? *origin : anything;
  std::vector<Register> left = parents;
  for (const Register read : step.reads) {
    const auto parent = std::ranges::find(left, read);
    const bool is_kept = parent != left.end() || held[read] == plain || held[read] == unset;
    if (parent != left.end()) left.erase(parent);
    result = sum(result, is_kept ? held[read] : anything);
  }
  return result;
}

// The registers that are given a member of a struct among the parameters, and use it as an address.
std::map<Register, OriginId> find_members(Flow& flow) {
  std::vector<bool> is_address(flow.register_bits.size());
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      for (const Register id : step.provenance_rule.parents) {
        if (step.provenance_rule.takes_address) is_address[id] = true;
      }
    }
  }
  Needs& needs = flow.needs;
  std::map<uint64_t, OriginId> by_offset;
  std::map<Register, OriginId> members;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      if (step.accesses.empty() || step.provenance_rule.origin) continue;
      for (const Formula& formula : step.formulas) {
        const Term& source = formula.terms[0];
        if (source.kind != Term::Kind::word || source.bits != 64 || !is_address[formula.result])
          continue;
        const auto [entry, is_new] = by_offset.try_emplace(source.number, flow.origins.size());
        if (is_new) {
          needs.members.push_back({source.number - sizeof(LaunchHeader), sizeof(uint64_t)});
          flow.origins.push_back({Space::global, needs.range_count++});
        }
        members[formula.result] = entry->second;
      }
    }
  }
  return members;
}

// Whether it brings in 64 bits that the code does not show to be an index or a size.
bool may_give_distance(const Step& step) {
  if (step.provenance_rule.origin) return false;
  const auto is_wide = [](const MemoryAccess& access) { return access.bytes >= 8; };
  return step.provenance_rule.is_packed || std::ranges::any_of(step.accesses, is_wide);
}

}  // namespace

// Without regard to the order of steps, so a register that is used for two things proves nothing.
std::vector<Provenance> find_provenance(Flow& flow) {
  const std::map<Register, OriginId> members = find_members(flow);
  std::vector<std::vector<const Step*>> readers(flow.register_bits.size());
  std::vector<bool> is_written(readers.size());
  std::vector<const Step*> pending;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      pending.push_back(&step);
      for (const Register id : step.writes) is_written[id] = true;
      if (step.provenance_rule.kind == ProvenanceRule::Kind::forgets) continue;
      for (const Register id : step.reads) readers[id].push_back(&step);
    }
  }
  std::vector<Held> held(readers.size(), unset);
  for (Register id = 0; id < held.size(); ++id) {
    if (!is_written[id]) held[id] = plain;
  }
  std::vector<Provenance> all(held.size());
  const auto has_moved = [&](Register id) { return all[id].may_have_moved; };
  for (size_t next = 0; next < pending.size(); ++next) {
    const Step& step = *pending[next];
    const Held whole = result_of(step, held);
    const bool moves =
        may_give_distance(step) || (step.provenance_rule.kind != ProvenanceRule::Kind::forgets &&
                                    std::ranges::any_of(step.reads, has_moved));
    for (const Register id : step.writes) {
      const auto member = members.find(id);
      const bool is_member = member != members.end() && step.is_cheap && !step.accesses.empty();
      const Held result = is_member ? member->second : whole;
      const bool is_global = result < anything && flow.origins[result].space == Space::global;
      const bool is_cut = flow.register_bits[id] < (is_global ? 64 : 32) && result < anything;
      const Held merged = either(held[id], is_cut ? anything : result);
      const bool starts_moving = moves && flow.register_bits[id] == 64 && !has_moved(id);
      if (merged == held[id] && !starts_moving) continue;
      held[id] = merged;
      all[id] = {merged < anything ? std::optional(merged) : std::nullopt,
                 has_moved(id) || starts_moving};
      pending.insert(pending.end(), readers[id].begin(), readers[id].end());
    }
  }
  return all;
}

}  // namespace kerna::ptx
