#include <bit>

#include "core/copy/copy.hpp"
#include "ops/operation/plan.hpp"

namespace kerna::ops::operation {

void Plan::plan_scan() {
  Variant::Form& form = variant_.form;
  Axes& kept = walk_.kept;
  const Axes& scanned = walk_.combined;
  const uint64_t totals = definition_.totals_bytes;
  const auto length = static_cast<uint64_t>(scanned.count());
  keeps_inner_ = !kept.empty() && (scanned.empty() || walk_.is_faster(kept.back(), scanned.back()));

  // Beside its threads' totals, a block of scan_tiles.h keeps up to 300 in shared memory.
  const bool fits_tiles = totals <= 32 && target_.max_block_threads >= 32;
  if (target_.is_gpu && fits_tiles && length > 32 && (!keeps_inner_ || kept.count() < 32)) {
    groups_[outer].append(kept);
    groups_[inner].append(scanned);
    form.scheme = Scheme::scan_tiles;
    const bool is_large = length > 1 << 14;
    // Large tiles hide the wait for those before them, as far as registers allow.
    const uint64_t most_items = std::bit_floor(std::clamp<uint64_t>(128 / totals, 4, 32));
    const uint64_t items = is_large ? most_items : std::min<uint64_t>(most_items, 8);
    form.width = static_cast<uint16_t>(vector_width(items, true));
    form.depth = static_cast<uint8_t>(depth_for(256, std::min<uint64_t>(items / form.width, 8)));
    const uint64_t threads = std::max<uint64_t>(block_threads(2 * totals * form.depth), 32);
    form.block_threads = static_cast<uint16_t>(std::min<uint64_t>(threads, is_large       ? 256
                                                                           : length > 256 ? 128
                                                                                          : 32));
    return;
  }

  form.scheme = Scheme::scan_serial;
  groups_[middle].append(scanned);
  if (keeps_inner_ && !target_.is_gpu) {
    groups_[inner].push(kept.pop());
    groups_[outer].append(kept);
    form.width = static_cast<uint16_t>(std::min<uint64_t>(std::bit_floor(8192 / totals), 1024));
    return;
  }
  groups_[inner].append(kept);
  end_inner_axes();
  if (!target_.is_gpu) return;
  form.depth = static_cast<uint8_t>(totals > 32 ? 1 : depth_for(128, 8));
  form.block_threads = static_cast<uint16_t>(std::min<uint64_t>(block_threads(0), 128));
}

void Plan::launch_scan_serial(const Launcher& launch) const {
  const Variant::Form& form = variant_.form;
  const uint64_t results = count(outer) * count(inner);
  const uint64_t length = count(middle);
  const uint64_t units = count(outer) * ceil_div(count(inner), form.width);
  // Pieces cost a second pass over the elements, so they pay only where most of the device is idle.
  const uint64_t enough = uint64_t{target_.compute_units} * (target_.is_gpu ? 1024 : 1);
  const uint64_t shortest =
      target_.is_gpu ? 32 : ceil_div(1 << 15, std::min<uint64_t>(count(inner), form.width));
  const uint64_t wanted = std::min({enough / units, length / shortest, uint64_t{1024}});
  const uint64_t piece_length = wanted < 4 ? length : ceil_div(length, wanted);
  const uint64_t pieces = ceil_div(length, piece_length);

  const Array partials =
      launch.scratch(pieces == 1 ? 0 : pieces * results * definition_.totals_bytes);
  constexpr uint64_t carrying = 1;
  constexpr uint64_t storing = 2;
  for (uint64_t stage = pieces == 1 ? storing : 0; stage <= storing; ++stage) {
    const uint64_t tasks = units * (stage == carrying ? 1 : pieces);
    const auto [blocks, each] = target_.is_gpu
                                    ? std::pair{ceil_div(tasks, form.block_threads), uint64_t{1}}
                                    : share_out(tasks);
    launch(blocks, Out{partials}, count(inner), results, length, piece_length, pieces, units, each,
           stage);
  }
}

void Plan::launch_scan_tiles(const Launcher& launch) const {
  const Variant::Form& form = variant_.form;
  const uint64_t rows = count(outer);
  const uint64_t length = count(inner);
  const uint64_t row_tiles =
      ceil_div(length, uint64_t{form.block_threads} * form.depth * form.width);
  const uint64_t tiles = rows * row_tiles;
  const auto levels = static_cast<uint32_t>(ceil_div(std::bit_width(row_tiles - 1), 5));

  // The first word counts the tiles that have started.
  const uint64_t words = levels * tiles * ceil_div(definition_.totals_bytes, 4);
  const Array tree = launch.scratch(levels == 0 ? 0 : 8 * (1 + words));
  if (target_.is_cuda_c) fill_zeros(tree, launch.stream);
  for (uint32_t stage = target_.is_cuda_c ? levels : 0; stage <= levels; ++stage) {
    launch(stage == levels ? tiles : rows * (row_tiles >> 5 * stage), Out{tree}, length,
           static_cast<uint32_t>(row_tiles), static_cast<uint32_t>(tiles), levels, stage);
  }
}

}  // namespace kerna::ops::operation
