#include "ops/operation/walk.hpp"

#include <algorithm>

namespace kerna::ops::operation {

Axis Axes::take(size_t at) {
  std::rotate(&items_[at], &items_[at] + 1, items_.data() + size_);
  return pop();
}

Walk::Walk(const Definition& definition, const Binding& binding) : definition_(definition) {
  const std::vector<Operand>& operands = definition.operands;
  const Shape shape = binding.shape();
  const auto ndim = static_cast<uint32_t>(shape.size());
  const bool is_column_major = definition.order == KERNA_COLUMN_MAJOR;
  const auto axis_at = [&](uint32_t rank) { return is_column_major ? ndim - 1 - rank : rank; };
  std::fill_n(new_row(), operands.size(), 0);

  for (uint32_t rank = 0; rank < ndim; ++rank) {
    const uint32_t number = axis_at(rank);
    if (shape[number] == 1) continue;
    Axis axis{shape[number], new_row()};
    for (size_t at = 0; at < operands.size(); ++at) {
      int64_t& stride = axis.strides[at] = 0;
      if (operands[at].is_index()) {
        const uint32_t counted = binding.counted_axes(operands[at]);
        stride = counted >> number & 1;
        for (uint32_t faster = rank + 1; faster < ndim; ++faster) {
          if ((counted >> axis_at(faster) & 1) != 0) stride *= shape[axis_at(faster)];
        }
      } else if (binding.array(at) && !operands[at].is_whole()) {
        stride = binding.stride(at, number);
      }
    }
    const bool is_combined = binding.is_combined(number);
    if (!is_combined || definition.kind != Kind::scan) turn_forward(axis);
    (is_combined ? combined : kept).push(axis);
  }

  sort(kept);
  if (definition.kind != Kind::scan) sort(combined);
  merge(kept);
  merge(combined);
  if (combined.count() == 0) {
    combined = {};
    combined.push({0, unit_axis().strides});
  }
}

void Walk::turn_forward(Axis& axis) {
  const auto moves = [&](uint8_t at) { return axis.strides[at] != 0; };
  const auto leader = std::ranges::find_if(definition_.by_priority, moves);
  if (leader == definition_.by_priority.end() || axis.strides[*leader] > 0) return;
  for (size_t at = 0; at < definition_.operands.size(); ++at) {
    table_[at] += axis.strides[at] * (axis.extent - 1);
    axis.strides[at] = -axis.strides[at];
  }
}

bool Walk::is_faster(const Axis& a, const Axis& b) const {
  for (const uint8_t at : definition_.by_priority) {
    const int64_t along_a = std::abs(a.strides[at]);
    const int64_t along_b = std::abs(b.strides[at]);
    if (along_a != 0 && along_b != 0 && along_a != along_b) return along_a < along_b;
  }
  return false;
}

// By insertion, which leaves alone the axes that no operand puts in an order.
void Walk::sort(Axes& axes) const {
  for (size_t next = 1; next < axes.size(); ++next) {
    for (size_t at = next; at > 0 && is_faster(axes[at - 1], axes[at]); --at) {
      std::swap(axes[at - 1], axes[at]);
    }
  }
}

void Walk::merge(Axes& axes) const {
  for (size_t at = axes.size(); at-- > 1;) {
    const Axis& outer = axes[at - 1];
    Axis& inner = axes[at];
    const auto carries_on = [&](int64_t a, int64_t b) { return a == b * inner.extent; };
    if (std::equal(outer.strides, outer.strides + definition_.operands.size(), inner.strides,
                   carries_on)) {
      inner.extent *= outer.extent;
      axes.take(at - 1);
    }
  }
}

// It has a dense array's strides, so that one element needs no other kernel than many.
Axis Walk::unit_axis() {
  const Axis axis{1, new_row()};
  for (size_t at = 0; at < definition_.operands.size(); ++at) {
    const Operand& operand = definition_.operands[at];
    const bool moves = operand.is_loaded() || operand.is_stored();
    axis.strides[at] = moves ? static_cast<int64_t>(operand.stored.element.bytes) : 0;
  }
  return axis;
}

}  // namespace kerna::ops::operation
