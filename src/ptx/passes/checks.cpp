// The checks before accesses. An address whose origin is sure must stay within that. Any other may
// lie in any memory of its space.
#include "ptx/passes/checks.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace kerna::ptx {
namespace {

constexpr int64_t max_group_distance = 1 << 16;

constexpr Cause causes[] = {CAUSE_GLOBAL, CAUSE_GLOBAL, CAUSE_SHARED, CAUSE_LOCAL, CAUSE_PARAMETER};

// Accesses that a thread makes one after another, at constant distances from one address, share a
// check. An unrolled loop then has a few, not one for each element.
class CheckPlanner {
 public:
  CheckPlanner(Flow& flow, Checks checks, const std::vector<Provenance>& provenance)
      : flow_(flow), checks_(checks), provenance_(provenance) {}

  void plan(Block& block) {
    std::vector<Group> groups;
    std::map<Register, std::map<Key, size_t>> open;
    for (Step& step : block.steps) {
      for (MemoryAccess& access : step.accesses) {
        if (!access.needs_check()) continue;
        size_t index = groups.size();
        if (const std::optional<Register> base = access.address.base(); base && !step.is_serial) {
          const auto offset = static_cast<int64_t>(access.address.term.offset);
          const Key key{access.space(), access.is_write(), access.bytes,
                        access.address.term.offset % access.bytes, offset / max_group_distance};
          index = open[*base].try_emplace(key, index).first->second;
        }
        if (index == groups.size()) groups.emplace_back();
        groups[index].push_back(&access);
      }
      if (step.is_serial) open.clear();  // What it prints must still come before a stop.
      for (const Register id : step.writes) open.erase(id);
    }
    for (const Group& group : groups) add_check(group);
  }

 private:
  using Group = std::vector<MemoryAccess*>;
  using Key = std::tuple<Space, bool, uint32_t, uint64_t, int64_t>;

  std::optional<Origin> whole(Space space) const {
    const Needs& needs = flow_.needs;
    switch (space) {
      case Space::shared: return Origin{space, 0, needs.shared_bytes, true};
      case Space::local: return Origin{space, 0, flow_.used_frame_bytes()};
      case Space::parameter: return Origin{space, 0, needs.slot_bytes};
      default: return std::nullopt;
    }
  }

  std::optional<Origin> bounds_for(Space space, const Provenance& from) const {
    if (!from.origin) return whole(space);
    Origin origin = flow_.origins[*from.origin];
    if (space != Space::generic && space != origin.space) return whole(space);
    const bool is_elsewhere = origin.space == Space::local && flow_.recurses;
    if (is_elsewhere || (from.may_have_moved && origin.space != Space::global)) return whole(space);
    if (origin.is_dynamic) origin.number = flow_.needs.shared_bytes;
    return origin;
  }

  void add_check(const Group& group) {
    MemoryAccess& first = *group[0];
    const std::optional<Register> base = first.address.base();
    Provenance from = base ? provenance_[*base] : Provenance{first.address.origin};
    if (checks_ == Checks::views) from.may_have_moved = false;
    Check check{static_cast<uint32_t>(flow_.sites.size()), bounds_for(first.space(), from)};

    const Space space = check.bounds ? check.bounds->space : Space::global;
    Site site{.bytes = first.bytes, .cause = causes[static_cast<size_t>(space)]};
    if (check.bounds) {
      site.origin = space == Space::global ? static_cast<uint32_t>(check.bounds->number + 1)
                                           : check.bounds->place;
    }
    if (first.space() == Space::generic) site.flags |= SITE_IS_GENERIC;
    if (from.may_have_moved) site.flags |= SITE_MAY_HAVE_MOVED;
    int64_t high = 0;
    for (const MemoryAccess* access : group) {
      site.place = access->place;
      site.touch = access->touch;
      site.offset = static_cast<int32_t>(access->address.term.offset - first.address.term.offset);
      check.low = std::min<int64_t>(check.low, site.offset);
      high = std::max<int64_t>(high, site.offset);
      flow_.sites.push_back(site);
    }
    flow_.sites.back().flags |= SITE_IS_LAST;
    // As REACH in the runtime.
    const bool may_hang_over = !first.is_write() && checks_ != Checks::views;
    check.reach = static_cast<uint64_t>(high - check.low) + (may_hang_over ? 1 : first.bytes);
    first.check = check;
  }

  Flow& flow_;
  const Checks checks_;
  const std::vector<Provenance>& provenance_;
};

}  // namespace

void add_checks(Flow& flow, const Settings& settings) {
  flow.needs.range_count = flow.needs.parameters.size() + flow.needs.variables.size();
  const std::vector<Provenance> provenance = find_provenance(flow);
  CheckPlanner planner(flow, settings.checks, provenance);
  for (Block& block : flow.blocks) planner.plan(block);
  if (settings.finds_races) add_probes(flow, provenance);
  flow.can_stop |= !flow.sites.empty();
}

bool has_checks(const Flow& flow, const Region& region) {
  const auto is_checked = [](const Step& step) {
    return std::ranges::any_of(step.accesses,
                               [](const MemoryAccess& one) { return one.check.has_value(); });
  };
  return std::ranges::any_of(region.blocks, [&](BlockId id) {
    return std::ranges::any_of(flow.blocks[id].steps, is_checked);
  });
}

std::optional<Slice> slice_addresses(const Flow& flow, const Region& region) {
  std::unordered_map<Register, std::vector<const Step*>> writers;
  std::vector<Register> pending;
  for (const BlockId id : region.blocks) {
    const Block& block = flow.blocks[id];
    if (block.next.size() > 1) pending.push_back(block.selector);
    for (const Step& step : block.steps) {
      for (const Register written : step.writes) writers[written].push_back(&step);
      for (const MemoryAccess& access : step.accesses) {
        const Term& term = access.address.term;
        if (access.check && term.kind == Term::Kind::held) {
          pending.push_back(static_cast<Register>(term.number));
        }
      }
    }
  }
  Slice slice;
  while (!pending.empty()) {
    const auto found = writers.extract(pending.back());
    pending.pop_back();
    if (!found) continue;
    for (const Step* step : found.mapped()) {
      if (!step->is_cheap) return std::nullopt;
      if (slice.insert(step).second) {
        pending.insert(pending.end(), step->reads.begin(), step->reads.end());
      }
    }
  }
  return slice;
}

}  // namespace kerna::ptx
