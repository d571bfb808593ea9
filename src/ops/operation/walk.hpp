// The fewest axes along which all of a run's operands can be walked together.
//
// An index is walked like an array, of one-byte elements that start at address 0. So it stays right
// however the axes are turned round, sorted and merged.
#pragma once

#include "ops/operation/binding.hpp"

namespace kerna::ops::operation {

struct Axis {
  int64_t extent;
  int64_t* strides;  // one for each operand
};

// From the slowest to the fastest.
class Axes {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Axis* begin() const { return items_.data(); }
  const Axis* end() const { return begin() + size_; }
  Axis& operator[](size_t at) { return items_[at]; }
  const Axis& back() const { return items_[size_ - 1]; }

  void push(const Axis& axis) { items_[size_++] = axis; }
  Axis take(size_t at);
  Axis pop() { return items_[--size_]; }
  void append(const Axes& others) {
    for (const Axis& axis : others) push(axis);
  }

  int64_t count() const {
    int64_t product = 1;
    for (const Axis& axis : *this) product *= axis.extent;
    return product;
  }

 private:
  size_t size_ = 0;
  std::array<Axis, KERNA_MAX_DIMS> items_;
};

class Walk {
 public:
  Walk(const Definition& definition, const Binding& binding);
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

  // Whether the operand that matters most, of those that move along both, moves less along `a`.
  bool is_faster(const Axis& a, const Axis& b) const;
  // One of extent 1, for a kernel that wants an axis where there is none.
  Axis unit_axis();
  // From an operand's first element to where the walk starts.
  int64_t shift(size_t operand) const { return table_[operand]; }

  Axes kept;
  Axes combined;  // reduced or scanned

 private:
  int64_t* new_row() { return &table_[definition_.operands.size() * rows_++]; }
  void turn_forward(Axis& axis);
  void sort(Axes& axes) const;
  void merge(Axes& axes) const;

  const Definition& definition_;
  size_t rows_ = 0;
  // A row of shifts, one for each axis, and two for unit axes.
  std::array<int64_t, (KERNA_MAX_DIMS + 3) * max_operands> table_;
};

}  // namespace kerna::ops::operation
