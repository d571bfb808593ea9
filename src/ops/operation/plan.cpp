// What the plans of map, reduce and scan share.
#include "ops/operation/plan.hpp"

#include <bit>

namespace kerna::ops::operation {
namespace {

constexpr uint64_t vector_bytes = 16;

// With this, kerna_quotient divides by a multiplication and a shift (Granlund and Montgomery).
uint64_t divisor_of(int64_t extent) {
  const auto by = static_cast<uint64_t>(std::max<int64_t>(extent, 1));
  const uint64_t shift = std::bit_width(by - 1);
  return shift << 32 | ((((uint64_t{1} << shift) - by) << 32) / by + 1);
}

}  // namespace

Plan::Plan(const Definition& definition, const Binding& binding, const Target& target)
    : definition_(definition), binding_(binding), target_(target), walk_(definition, binding) {
  // Half of what kerna_quotient takes, since threads count a little past the end.
  constexpr int64_t narrow_count = 1 << 30;
  const int64_t elements = walk_.kept.count() * std::max<int64_t>(walk_.combined.count(), 1);
  variant_.form.is_narrow = target.is_gpu && elements <= narrow_count;
  switch (definition.kind) {
    case Kind::map: plan_map(); break;
    case Kind::reduce: plan_reduce(); break;
    case Kind::scan: plan_scan(); break;
  }
  for (size_t group = 0; group < group_count; ++group) {
    variant_.form.ndims[group] = static_cast<uint8_t>(groups_[group].size());
  }
  find_steps();
}

void Plan::launch(const Kernel& kernel, const std::shared_ptr<Context>& context,
                  Stream& stream) const {
  const Launcher launcher{*this, kernel, context, stream};
  switch (variant_.form.scheme) {
    case Scheme::reduce_loops: return launch_reduce_loops(launcher);
    case Scheme::reduce_teams: return launch_reduce_teams(launcher);
    case Scheme::scan_serial: return launch_scan_serial(launcher);
    case Scheme::scan_tiles: return launch_scan_tiles(launcher);
    default: return launch_map(launcher);
  }
}

Array Plan::Launcher::scratch(uint64_t bytes) const {
  const auto extent = static_cast<int64_t>(bytes);
  return Array::empty(context, Layout::dense({KERNA_UINT8, 1}, {&extent, 1}, KERNA_ROW_MAJOR),
                      KERNA_MEMORY_DEVICE, stream);
}

// Every kernel has a lane axis.
void Plan::end_inner_axes() {
  if (groups_[inner].empty()) groups_[inner].push(walk_.unit_axis());
}

bool Plan::has_vectors(size_t operand, uint64_t width) const {
  const Array* array = binding_.array(operand);
  const Axis& lanes = groups_[inner].back();
  const uint64_t bytes = definition_.operands[operand].stored.element.bytes;
  if (!array || array->is_empty() || static_cast<uint64_t>(lanes.strides[operand]) != bytes ||
      !std::has_single_bit(bytes) || bytes * width > vector_bytes) {
    return false;
  }
  uint64_t bits = array->position() + static_cast<uint64_t>(walk_.shift(operand));
  for (const Axes& axes : groups_) {
    for (const Axis& axis : axes) {
      if (&axis != &lanes && axis.extent > 1) bits |= static_cast<uint64_t>(axis.strides[operand]);
    }
  }
  return (bits & (bytes * width - 1)) == 0;
}

// An input that has no aligned vectors is loaded lane by lane, through the cache. Stores would
// suffer from that.
uint64_t Plan::vector_width(uint64_t most, bool allows_tail) const {
  const Axis& lanes = groups_[inner].back();
  uint64_t width = definition_.is_long ? 1 : std::bit_floor(std::clamp<uint64_t>(most, 1, 8));
  for (const uint8_t at : definition_.by_priority) {
    if (!binding_.array(at) || lanes.strides[at] == 0) continue;
    const uint64_t bytes = std::bit_ceil(definition_.operands[at].stored.element.bytes);
    width = std::min(width, vector_bytes / bytes);
  }
  const bool has_whole_vectors = (static_cast<uint64_t>(lanes.extent) & (width - 1)) == 0;
  if (width <= 1 || !(has_whole_vectors || (allows_tail && groups_[inner].size() == 1))) return 1;
  bool gains = false;
  for (const uint8_t at : definition_.by_priority) {
    const bool has_them = has_vectors(at, width);
    if (!has_them && definition_.operands[at].is_stored()) return 1;
    gains |= has_them;
  }
  return gains ? width : 1;
}

// How many vectors a thread must have on their way, for memory to be kept busy.
uint64_t Plan::depth_for(uint64_t bytes_in_flight, uint64_t most) const {
  if (definition_.is_long) return 1;
  uint64_t bytes = 0;
  for (const uint8_t at : definition_.by_priority) {
    if (!binding_.array(at) || groups_[inner].back().strides[at] == 0) continue;
    const Operand& operand = definition_.operands[at];
    bytes += operand.stored.element.bytes * (operand.role == KERNA_ROLE_IN_OUT ? 2 : 1);
  }
  const uint64_t each =
      std::max<uint64_t>(bytes * (variant_.has_vectors() ? variant_.form.width : 1), 1);
  uint64_t depth = 1;
  while (2 * depth <= most && 2 * depth * each <= bytes_in_flight) depth *= 2;
  return depth;
}

uint64_t Plan::block_threads(uint64_t shared_bytes_each) const {
  const uint64_t shared = std::min<uint64_t>(target_.shared_bytes, 32 << 10);
  uint64_t threads = std::bit_floor(std::min<uint64_t>(target_.max_block_threads, 256));
  while (threads > 1 && threads * shared_bytes_each > shared) threads /= 2;
  return threads;
}

void Plan::find_steps() {
  const Axis& lanes = groups_[inner].back();
  const std::vector<Operand>& operands = definition_.operands;
  for (size_t at = 0; at < operands.size(); ++at) {
    const Operand& operand = operands[at];
    const int64_t stride = lanes.strides[at];
    const auto size = static_cast<int64_t>(operand.is_index() ? 1 : operand.stored.element.bytes);
    Variant::Use& use = variant_.uses[at] = {Step::any, 0};
    if (operand.is_whole() || binding_.value(at)) {
      use.step = Step::fixed;
    } else if (operand.is_reduced()) {
      continue;
    } else if (stride == 0) {
      use.step = Step::none;
    } else if (variant_.form.scheme == Scheme::map_tiles && is_transposed(at)) {
      use.step = Step::tiled;
    } else if (stride == size) {
      const uint64_t width = variant_.form.width;
      const bool needs_vectors = variant_.has_vectors() && !operand.is_index();
      if (!needs_vectors || (width > 1 && has_vectors(at, width))) use.step = Step::dense;
    }
    // A CPU's compiler uses vectors only if it sees that the two are the same.
    for (size_t other = 0; !target_.is_gpu && other < operands.size(); ++other) {
      if (binding_.is_in_place(at, other)) use = {Step::in_place, static_cast<uint8_t>(other)};
    }
  }
}

// In the order of KERNA_PARAMETERS, which source.cpp writes.
void Plan::add_operands(Arguments& arguments) const {
  const std::vector<Operand>& operands = definition_.operands;
  for (size_t at = 0; at < operands.size(); ++at) {
    if (const auto* value = static_cast<const std::byte*>(binding_.value(at))) {
      const uint64_t bytes = operands[at].stored.element.bytes;
      for (uint64_t done = 0; done < bytes; done += 8) {
        uint64_t word = 0;
        std::memcpy(&word, value + done, std::min<uint64_t>(8, bytes - done));
        arguments.add(word);
      }
    } else if (operands[at].is_index()) {
      arguments.add(walk_.shift(at));
    } else if (operands[at].is_written()) {
      arguments.add(Out{*binding_.array(at), walk_.shift(at)});
    } else if (variant_.uses[at].step != Step::in_place) {
      arguments.add(In{*binding_.array(at), walk_.shift(at)});
    }
  }
  for (const Axes& axes : groups_) {
    for (const Axis& axis : axes) {
      if (&axis != axes.begin()) {
        arguments.add(axis.extent);
        if (variant_.form.is_narrow) arguments.add(divisor_of(axis.extent));
      }
      const bool is_lanes = &axis == &groups_[inner].back();
      for (size_t at = 0; at < operands.size(); ++at) {
        const Variant::Use& use = variant_.uses[at];
        if (is_lanes ? use.has_lane_parameter() : use.has_strides())
          arguments.add(axis.strides[at]);
      }
    }
  }
}

// Several for each core, since cores differ in speed.
std::pair<uint64_t, uint64_t> Plan::share_out(uint64_t tasks) const {
  const uint64_t each = ceil_div(tasks, uint64_t{8} * target_.compute_units);
  return {ceil_div(tasks, each), each};
}

}  // namespace kerna::ops::operation
