#include "ops/operation/binding.hpp"

#include <algorithm>
#include <bit>

#include "core/memory/number.hpp"
#include "ops/fast_copy.hpp"
#include "support/error.hpp"

namespace kerna::ops::operation {
namespace {

void check_element(const Element& wanted, const Element& given, const std::string_view holder) {
  if (wanted != given) {
    fail(KERNA_ERROR_TYPE, "takes {} elements, but {} {}.", wanted.name(), holder, given.name());
  }
  if (wanted.definition != given.definition && wanted.definition != KERNA_UNKNOWN &&
      given.definition != KERNA_UNKNOWN) {
    fail(KERNA_ERROR_TYPE, "takes one kind of record, but {} one with other fields.", holder);
  }
}

// In column-major order, as in Julia, axes of extent 1 at the end make no difference.
bool is_same_shape(Shape a, Shape b, bool is_column_major) {
  for (Shape* shape : {&a, &b}) {
    while (is_column_major && !shape->empty() && shape->back() == 1) {
      *shape = shape->first(shape->size() - 1);
    }
  }
  return std::ranges::equal(a, b);
}

void check_index_range(const Operand& operand, Shape shape, uint32_t axes) {
  const DtypeTraits& type = traits(operand.stored.element.dtype);
  if (type.bytes == 8) return;
  int64_t count = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) count *= axes >> axis & 1 ? shape[axis] : 1;
  if (count <= int64_t{1} << (8 * type.bytes - (type.family == Family::signed_integer))) return;
  fail(KERNA_ERROR_VALUE, "{} is {}, too small for an index of {} elements.", operand.name,
       with_article(type.name), count);
}

bool has_elements(const Array* array) { return array && !array->is_empty(); }

}  // namespace

Binding::Binding(const Definition& definition, const Device& device,
                 const kerna_run_options& options, std::span<const Argument> arguments)
    : definition_(definition),
      is_column_major_(definition.order == KERNA_COLUMN_MAJOR),
      keeps_axes_(options.keeps_axes != 0) {
  if (arguments.size() != definition.argument_count) {
    fail(KERNA_ERROR_TYPE, "takes {}, but got {}.", counted(definition.argument_count, "argument"),
         arguments.size());
  }
  if (options.ndim != 0) {
    if (!options.shape) fail(KERNA_ERROR_VALUE, "got {} extents, but no shape.", options.ndim);
    broadcast_with(
        Layout::dense({KERNA_UINT8, 1}, {options.shape, options.ndim}, KERNA_ROW_MAJOR).shape());
  }
  size_t taken = 0;
  Slot* slot = slots_.data();
  for (const Operand& operand : definition.operands) {
    slot->array = nullptr;
    slot->value = nullptr;
    try {
      if (!operand.is_index()) take(operand, arguments[taken++], device, *slot);
    } catch (const Error& error) {
      throw error.prefixed(text("argument {} ({}) ", taken, operand.name));
    }
    if (slot->array && (operand.is_loaded() || operand.is_stored())) {
      broadcast_with(slot->array->shape());
    }
    ++slot;
  }
  // Inputs that are broadcast against each other may make a shape whose size overflows.
  if (ndim_ > 1) Layout::dense({KERNA_UINT8, 1}, shape(), KERNA_ROW_MAJOR);
  choose_axes(options.axes);
  check_shapes();
}

void Binding::take(const Operand& operand, const Argument& argument, const Device& device,
                   Slot& slot) {
  const kerna_arg& raw = argument.raw;
  const Element& element = operand.stored.element;
  const bool takes_values = operand.role == KERNA_ROLE_IN || operand.role == KERNA_ROLE_VALUE;
  if (raw.kind == KERNA_ARG_ARRAY && operand.role != KERNA_ROLE_VALUE) {
    const Array* array = slot.array = argument.array;
    if (!array) fail(KERNA_ERROR_HANDLE, "got an array that is null or was released (freed).");
    if (&array->device() != &device) {
      fail(KERNA_ERROR_VALUE, "got an array on {}, but the operation is for {}.",
           array->device().info().id, device.info().id);
    }
    check_element(element, array->element(), "the array holds");
    if (operand.is_written() && array->is_read_only()) {
      fail(KERNA_ERROR_VALUE, "is written, but the array is read-only; copy it first.");
    }
    return;
  }
  if (raw.kind == KERNA_ARG_NULL && operand.is_result()) return;
  check_value(raw);
  if (takes_values && is_number(raw) && element.dtype != KERNA_RECORD) {
    slot.number[0] = slot.number[1] = 0;
    convert(raw, element.dtype, true, slot.number);
    slot.value = slot.number;
  } else if (takes_values && raw.kind == KERNA_ARG_VALUE) {
    check_element(element, Element::of(raw.dtype, raw.bits), "the value is");
    slot.value = raw.pointer;
  } else {
    fail(KERNA_ERROR_TYPE, "takes {} {}, but got {}.",
         operand.role == KERNA_ROLE_VALUE ? "one" : "an array of", element.name(), describe(raw));
  }
}

void Binding::broadcast_with(Shape other) {
  const auto own = static_cast<uint32_t>(other.size());
  const uint32_t ndim = std::max(ndim_, own);
  const auto extent_in = [&](Shape of, uint32_t axis) {
    const size_t at = is_column_major_ ? axis : axis - (ndim - of.size());
    return at < of.size() ? of[at] : 1;
  };
  std::array<int64_t, KERNA_MAX_DIMS> extents;
  for (uint32_t axis = 0; axis < ndim; ++axis) {
    const int64_t a = extent_in(shape(), axis);
    const int64_t b = extent_in(other, axis);
    if (a != b && a != 1 && b != 1) {
      fail(KERNA_ERROR_VALUE, "arrays of the shapes {} and {} cannot be broadcast together.",
           describe(shape()), describe(other));
    }
    extents[axis] = a == 1 ? b : a;
  }
  extents_ = extents;
  ndim_ = ndim;
}

void Binding::choose_axes(uint32_t axes) {
  const uint32_t all = (1U << ndim_) - 1;
  if (definition_.kind == Kind::map) {
    if (axes != 0) fail(KERNA_ERROR_VALUE, "got axes, but it neither reduces nor scans.");
  } else if (axes != KERNA_NO_AXES) {
    if (axes >= KERNA_NO_AXES || (axes > all && !is_column_major_)) {
      fail(KERNA_ERROR_INDEX, "axis {} is out of range for the shape {}.", std::bit_width(axes) - 1,
           describe(shape()));
    }
    axes_ = axes == 0 ? all : axes & all;
  }
  bool is_empty = false;
  for (uint32_t axis = 0; axis < ndim_; ++axis) {
    if (extents_[axis] != 0) continue;
    is_empty = true;
    if (definition_.kind != Kind::reduce || !is_combined(axis)) has_work_ = false;
  }
  if (is_empty && has_work_ && definition_.needs_elements) {
    fail(KERNA_ERROR_VALUE, "cannot reduce an empty axis of the shape {}: it has no neutral value.",
         describe(shape()));
  }
}

void Binding::check_shapes() const {
  for (size_t at = 0; at < definition_.operands.size(); ++at) {
    const Operand& operand = definition_.operands[at];
    if (operand.axes >> ndim_ != 0 && !is_column_major_) {
      fail(KERNA_ERROR_INDEX, "{} counts axis {}, which is out of range for the shape {}.",
           operand.name, std::bit_width(operand.axes) - 1, describe(shape()));
    }
    if (operand.is_index() || (operand.finds_position() && operand.finish.empty())) {
      check_index_range(operand, shape(), counted_axes(operand));
    }
    if (!array(at) || !(operand.is_stored() || operand.is_reduced())) continue;
    const auto fits = [&](Shape wanted) {
      return is_same_shape(array(at)->shape(), wanted, is_column_major_);
    };
    if (operand.is_stored() ? fits(shape())
                            : fits(result_layout(operand, false, KERNA_ROW_MAJOR).shape()) ||
                                  fits(result_layout(operand, true, KERNA_ROW_MAJOR).shape())) {
      continue;
    }
    fail(KERNA_ERROR_VALUE, "a result of the shape {} does not fit {}.",
         describe(result_layout(operand, keeps_axes_, KERNA_ROW_MAJOR).shape()),
         describe(array(at)->shape()));
  }
}

Layout Binding::result_layout(const Operand& operand, bool keeps_axes, kerna_order order) const {
  std::array<int64_t, KERNA_MAX_DIMS> extents;
  size_t ndim = 0;
  for (uint32_t axis = 0; axis < ndim_; ++axis) {
    if (!operand.is_reduced() || !is_combined(axis)) {
      extents[ndim++] = extents_[axis];
    } else if (keeps_axes) {
      extents[ndim++] = 1;
    }
  }
  return Layout::dense(operand.stored.element, {extents.data(), ndim}, order);
}

// Column-major if all the arrays that have an order are.
kerna_order Binding::result_order() const {
  if (is_column_major_ || ndim_ < 2) return definition_.order;
  bool has_columns = false;
  for (const uint8_t at : definition_.by_priority) {
    if (!array(at)) continue;
    int64_t first = 0;
    int64_t last = 0;
    for (uint32_t axis = 0; axis < ndim_; ++axis) {
      if (const int64_t step = std::abs(stride(at, axis))) (first == 0 ? first : last) = step;
    }
    if (last != 0 && first >= last) return KERNA_ROW_MAJOR;
    has_columns |= last != 0;
  }
  return has_columns ? KERNA_COLUMN_MAJOR : KERNA_ROW_MAJOR;
}

void Binding::make_results(const std::shared_ptr<Context>& context, const Stream& stream,
                           std::shared_ptr<Array>* made) {
  std::optional<kerna_order> order;
  for (size_t at = 0; at < definition_.operands.size(); ++at) {
    const Operand& operand = definition_.operands[at];
    if (!operand.is_result() || array(at)) continue;
    if (!order) order = result_order();
    *made = std::make_shared<Array>(Array::empty(
        context, result_layout(operand, keeps_axes_, *order), KERNA_MEMORY_DEVICE, stream));
    slots_[at].array = (made++)->get();
  }
}

int64_t Binding::stride(size_t operand, uint32_t axis) const {
  const Layout& layout = array(operand)->layout();
  uint32_t own = is_column_major_ ? axis : axis - (ndim_ - layout.ndim);
  if (definition_.operands[operand].is_reduced()) {
    // With or without the reduced axes, its long axes are the kept ones, in the same order.
    if (is_combined(axis) || extents_[axis] == 1) return 0;
    uint32_t before = 0;
    for (uint32_t at = 0; at < axis; ++at) before += !is_combined(at) && extents_[at] != 1;
    for (own = 0; layout.extents[own] == 1 || before-- != 0;) ++own;
  }
  return own < layout.ndim && layout.extents[own] != 1 ? layout.strides[own] : 0;
}

bool Binding::is_in_place(size_t input, size_t stored) const {
  const Operand& from = definition_.operands[input];
  const Operand& to = definition_.operands[stored];
  if (from.role != KERNA_ROLE_IN || !to.is_stored() || !has_elements(array(input)) ||
      !has_elements(array(stored)) || &array(input)->memory() != &array(stored)->memory() ||
      array(input)->position() != array(stored)->position() || from.stored != to.stored) {
    return false;
  }
  for (uint32_t axis = 0; axis < ndim_; ++axis) {
    if (stride(input, axis) != stride(stored, axis)) return false;
  }
  return true;
}

void Binding::choose_stand_ins(const Stream& stream) {
  const std::vector<Operand>& operands = definition_.operands;
  for (size_t at = 0; at < operands.size(); ++at) {
    if (!has_elements(array(at))) continue;
    const Layout& layout = array(at)->layout();
    const uint64_t low_bits = operands[at].stored.alignment() - 1;
    if (((array(at)->position() | layout.stride_bits()) & low_bits) != 0 ||
        (operands[at].is_whole() && !layout.is_dense(definition_.order))) {
      stand_in_for(at, stream);
    }
  }
  for (size_t at = 0; at < operands.size(); ++at) {
    if (!operands[at].is_written() || !has_elements(array(at))) continue;
    for (size_t other = 0; other < operands.size(); ++other) {
      if (other == at || !has_elements(array(other)) || !array(at)->may_overlap(*array(other)) ||
          is_in_place(other, at)) {
        continue;
      }
      // Of two that are written, the later is copied back last, and so wins.
      const uint64_t cost = array(at)->layout().bytes() * (operands[at].is_result() ? 1 : 2);
      const bool is_other_cheaper = array(other)->layout().bytes() <= cost;
      const bool takes_other = operands[other].is_written() ? other > at : is_other_cheaper;
      stand_in_for(takes_other ? other : at, stream);
    }
  }
  std::ranges::sort(stand_ins_, {}, &StandIn::operand);
  // The code may write little or nothing through a pointer, and the rest must not undo other
  // writes.
  for (StandIn& each : stand_ins_) {
    if (operands[each.operand].role == KERNA_ROLE_WHOLE_IN_OUT && shares_written_memory(each)) {
      each.before = std::make_unique<Array>(each.own->scratch(each.own->layout(), stream));
    }
  }
}

bool Binding::shares_written_memory(const StandIn& stand_in) const {
  for (size_t at = 0; at < definition_.operands.size(); ++at) {
    if (at == stand_in.operand || !definition_.operands[at].is_written()) continue;
    const auto replaced = std::ranges::find(stand_ins_, at, &StandIn::operand);
    const Array* given = replaced == stand_ins_.end() ? array(at) : replaced->given;
    if (has_elements(given) && given->may_overlap(*stand_in.given)) return true;
  }
  return false;
}

void Binding::stand_in_for(size_t operand, const Stream& stream) {
  const Array& given = *array(operand);
  const Layout layout = definition_.operands[operand].is_whole()
                            ? Layout::dense(given.element(), given.shape(), definition_.order)
                            : given.layout().packed();
  stand_ins_.push_back({operand, &given, std::make_unique<Array>(given.scratch(layout, stream))});
  slots_[operand].array = stand_ins_.back().own.get();
}

void Binding::fill_stand_ins(Stream& stream) const {
  for (const auto& [operand, given, own, before] : stand_ins_) {
    if (!definition_.operands[operand].is_result()) fast_copy(*own, *given, stream);
    if (before) fast_copy(*before, *own, stream);
  }
}

void Binding::empty_stand_ins(Stream& stream) const {
  for (const auto& [operand, given, own, before] : stand_ins_) {
    if (before) {
      copy_changes(*given, *own, *before, stream);
    } else if (definition_.operands[operand].is_written()) {
      fast_copy(*given, *own, stream);
    }
  }
}

}  // namespace kerna::ops::operation
