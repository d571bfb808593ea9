#include <bit>
#include <optional>

#include "ops/operation/plan.hpp"

namespace kerna::ops::operation {
namespace {

// How many times one total is added to. Short runs keep a sum about as exact as a pairwise one.
constexpr uint64_t shortest_run = 16;
constexpr uint64_t longest_run = 128;

}  // namespace

void Plan::plan_reduce() {
  Variant::Form& form = variant_.form;
  Axes& kept = walk_.kept;
  Axes& reduced = walk_.combined;
  const uint64_t totals = definition_.totals_bytes;
  keeps_inner_ = !kept.empty() && (reduced.empty() || walk_.is_faster(kept.back(), reduced.back()));

  if (!target_.is_gpu) {
    // Lanes along a short axis would cost more to start and to join than they save.
    keeps_inner_ = keeps_inner_ || (!kept.empty() && reduced.back().extent < 32 &&
                                    kept.back().extent > reduced.back().extent);
    Axes& source = keeps_inner_ ? kept : reduced;
    if (!source.empty()) groups_[inner].push(source.pop());
    end_inner_axes();
    groups_[outer].append(kept);
    groups_[middle].append(reduced);
    // One kernel then serves a vector, and each axis of a matrix.
    if (kept.empty()) groups_[outer].push(walk_.unit_axis());
    if (reduced.empty()) groups_[middle].push(walk_.unit_axis());
    form.scheme = Scheme::reduce_loops;
    form.width = static_cast<uint16_t>(std::min<uint64_t>(std::bit_floor(8192 / totals), 2048));
    return;
  }

  groups_[inner].append(keeps_inner_ ? kept : reduced);
  groups_[keeps_inner_ ? middle : outer].append(keeps_inner_ ? reduced : kept);
  end_inner_axes();
  form.scheme = Scheme::reduce_teams;
  form.keeps_inner = keeps_inner_;
  form.width = static_cast<uint16_t>(vector_width(keeps_inner_ ? 64 / totals : 8, !keeps_inner_));
  form.depth = static_cast<uint8_t>(depth_for(64, std::min(8, 16 / form.width)));
  form.block_threads =
      static_cast<uint16_t>(block_threads(totals * (keeps_inner_ ? form.width : 1)));
}

void Plan::launch_reduce_loops(const Launcher& launch) const {
  const uint64_t extent = count(inner);
  const uint64_t width = variant_.form.width;
  const uint64_t lanes = keeps_inner_ ? width
                                      : std::clamp<uint64_t>(std::bit_floor(extent / 8), 32,
                                                             std::min<uint64_t>(width, 512));
  const uint64_t chunks = ceil_div(extent, lanes);
  const uint64_t units = count(outer) * (keeps_inner_ ? chunks : 1);
  const uint64_t results = count(outer) * (keeps_inner_ ? extent : 1);
  const uint64_t length = count(middle) * (keeps_inner_ ? 1 : extent);
  const uint64_t steps = count(middle) * (keeps_inner_ ? 1 : chunks);
  const uint64_t run = std::clamp(share_out(std::max<uint64_t>(units * steps, 1)).second,
                                  2 * shortest_run, longest_run);
  const uint64_t pieces = std::max<uint64_t>(ceil_div(steps, run), 1);

  const Array partials =
      launch.scratch(pieces == 1 ? 0 : pieces * results * definition_.totals_bytes);
  for (uint64_t is_joining = 0; is_joining < (pieces == 1 ? 1 : 2); ++is_joining) {
    const auto [blocks, each] = share_out(units * (is_joining != 0 ? 1 : pieces));
    launch(blocks, Out{partials}, extent, lanes, uint64_t{keeps_inner_}, results, length, steps,
           run, pieces, units, each, is_joining);
  }
}

void Plan::launch_reduce_teams(const Launcher& launch) const {
  const Variant::Form& form = variant_.form;
  const uint64_t threads = form.block_threads;
  const uint64_t results = count(keeps_inner_ ? inner : outer);
  const uint64_t length = count(keeps_inner_ ? middle : inner);
  const uint64_t team_count = keeps_inner_ ? results / form.width : results;
  // Twice what the device holds at once, so that the last blocks to run are a small part.
  const uint64_t enough = uint64_t{4096} * target_.compute_units;

  std::optional<Array> earlier;
  for (uint64_t count = length;;) {
    const uint64_t step = keeps_inner_ || earlier ? 1 : form.width;
    const uint64_t steps = ceil_div(count, step);
    // Small teams spend less on joining their totals, but a warp must read whole lines.
    const uint64_t largest = std::max<uint64_t>(steps / std::max<uint64_t>(form.depth, 2), 1);
    const uint64_t wanted = std::max(steps / shortest_run, enough / team_count);
    uint64_t team = std::min(largest, keeps_inner_ ? wanted : std::max<uint64_t>(wanted, 32));
    const uint64_t fewest_teams =
        keeps_inner_ ? std::min<uint64_t>(std::bit_ceil(team_count), 32) : 1;
    team = std::bit_floor(std::max<uint64_t>(std::min(team, threads / fewest_teams), 1));

    uint64_t run =
        std::clamp(std::bit_ceil(team_count * steps / enough), shortest_run, longest_run);
    if (steps <= std::min(2 * run, longest_run) * team) run = longest_run;
    const uint64_t pieces = std::max<uint64_t>(ceil_div(steps, run * team), 1);
    const uint64_t result_blocks = ceil_div(team_count, threads / team);

    const auto launch_with = [&](const auto& from, const auto& to) {
      launch(result_blocks * pieces, from, to, results, length, count, run * team * step,
             static_cast<uint32_t>(pieces), static_cast<uint32_t>(result_blocks),
             static_cast<uint32_t>(std::countr_zero(team)));
    };
    const auto launch_into = [&](const auto& to) {
      earlier ? launch_with(In{*earlier}, to) : launch_with(NoArray{}, to);
    };
    if (pieces == 1) return launch_into(NoArray{});
    Array partials = launch.scratch(pieces * results * definition_.totals_bytes);
    launch_into(Out{partials});
    earlier.emplace(std::move(partials));
    count = pieces;
  }
}

}  // namespace kerna::ops::operation
