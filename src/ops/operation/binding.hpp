// The arguments of one run, checked against the operands, and the shape that they have together.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "core/memory/array.hpp"
#include "ops/operation/definition.hpp"

namespace kerna::ops::operation {

constexpr size_t max_operands = KERNA_MAX_OPERANDS + 1;  // with the index of argmin and argmax

// An argument whose handle, if it is an array, has been looked up.
struct Argument {
  Argument(const kerna_arg& given, const Array* found = nullptr) : raw(given), array(found) {}
  Argument(const Array& given) : raw{KERNA_ARG_ARRAY}, array(&given) {}

  kerna_arg raw;
  const Array* array;
};

class Binding {
 public:
  // Refuses whatever is wrong with the call, before anything is made or enqueued.
  Binding(const Definition& definition, const Device& device, const kerna_run_options& options,
          std::span<const Argument> arguments);

  // Makes the results that were not given, in the order of the operands.
  void make_results(const std::shared_ptr<Context>& context, const Stream& stream,
                    std::shared_ptr<Array>* made);

  // Puts a new array in place of each that a kernel cannot use as it is: one that is misaligned,
  // overlaps a written one, or is taken whole and not dense. The next two copy to and from those.
  void choose_stand_ins(const Stream& stream);
  void fill_stand_ins(Stream& stream) const;
  void empty_stand_ins(Stream& stream) const;

  Shape shape() const { return {extents_.data(), ndim_}; }
  // Whether that axis is reduced or scanned.
  bool is_combined(uint32_t axis) const { return (axes_ >> axis & 1) != 0; }
  // A bit for each axis that an index counts, or that argmin or argmax does.
  uint32_t counted_axes(const Operand& operand) const {
    if (operand.name.empty() || !operand.is_index()) return axes_;
    return operand.axes == 0 ? ~0U : operand.axes;
  }
  bool has_work() const { return has_work_; }

  // Null for an index or a value.
  const Array* array(size_t operand) const { return slots_[operand].array; }
  const void* value(size_t operand) const { return slots_[operand].value; }
  // In bytes, along an axis of the whole shape.
  int64_t stride(size_t operand, uint32_t axis) const;
  // Whether an input is the very elements that another operand stores.
  bool is_in_place(size_t input, size_t stored) const;

 private:
  struct Slot {
    const Array* array;
    const void* value;
    uint64_t number[2];
  };

  struct StandIn {
    size_t operand;
    const Array* given;
    std::unique_ptr<Array> own;
    std::unique_ptr<Array> before;  // what `own` held at first, if only its changes go back
  };

  void take(const Operand& operand, const Argument& argument, const Device& device, Slot& slot);
  void broadcast_with(Shape shape);
  void choose_axes(uint32_t axes);
  void check_shapes() const;
  Layout result_layout(const Operand& operand, bool keeps_axes, kerna_order order) const;
  kerna_order result_order() const;
  void stand_in_for(size_t operand, const Stream& stream);
  bool shares_written_memory(const StandIn& stand_in) const;

  const Definition& definition_;
  const bool is_column_major_;
  const bool keeps_axes_;
  bool has_work_ = true;
  uint32_t ndim_ = 0;
  uint32_t axes_ = 0;
  std::array<int64_t, KERNA_MAX_DIMS> extents_;
  std::vector<StandIn> stand_ins_;
  std::array<Slot, max_operands> slots_;
};

}  // namespace kerna::ops::operation
