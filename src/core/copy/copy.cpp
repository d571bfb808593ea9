#include "core/copy/copy.hpp"

#include <algorithm>
#include <cstring>

#include "core/copy/strided_copy.hpp"
#include "core/memory/number.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

// The largest power of two, up to `most`, that divides every element's address and size.
uint64_t common_unit(const Array& array, uint64_t most) {
  const uint64_t steps =
      most | array.element().bytes | array.position() | array.layout().stride_bits();
  return steps & -steps;
}

// The shortest start of `item`, a power of two long, that makes it when repeated; or all of it.
std::span<const std::byte> shortest_pattern(std::span<const std::byte> item) {
  for (size_t bytes = 1; item.size() % bytes == 0; bytes *= 2) {
    if (std::ranges::equal(item.subspan(bytes), item.first(item.size() - bytes))) {
      return item.first(bytes);
    }
  }
  return item;
}

void fill_with_item(const Array& to, std::span<const std::byte> item, Stream& stream) {
  if (to.is_empty()) return;
  const std::span<const std::byte> pattern = shortest_pattern(item);
  const StridedCopy loops(to.layout(), to.layout());
  const uint32_t max_pattern = to.memory().max_fill_bytes;
  if (loops.is_one_run() && max_pattern != 0 && pattern.size() <= common_unit(to, max_pattern)) {
    const backend::Place start = to.place() + static_cast<uint64_t>(loops.to_shift);
    stream.submit({to.access(true)}, work::Fill{start, loops.run_bytes, pattern});
    return;
  }

  // The kernel stores one number in each element, so a longer item takes a launch for each part.
  const uint64_t unit = common_unit(to, 8);
  View part{to.layout()};
  part.layout.element = {KERNA_RECORD, unit};
  for (uint64_t offset = 0; offset < item.size(); offset += unit) {
    uint64_t value = 0;
    std::memcpy(&value, &item[offset], unit);
    part.shift = static_cast<int64_t>(offset);
    to.device().copy_kernel().fill(to.view(part), value, stream);
  }
}

}  // namespace

void check_copy(const Array& to, const Array& from) {
  if (to.element() != from.element()) {
    fail(KERNA_ERROR_TYPE, "cannot copy {} into {}: the element types differ.", from.describe(),
         to.describe());
  }
  if (!std::ranges::equal(to.shape(), from.shape())) {
    fail(KERNA_ERROR_VALUE, "cannot copy {} into {}: the shapes differ.", from.describe(),
         to.describe());
  }
  to.require_writable();
}

void copy(const Array& to, const Array& from, Stream& stream) {
  require_device(from.device(), to.device(), "the source");
  check_copy(to, from);
  if (to.is_empty()) return;
  if (to.may_overlap(from)) return copy(to, copied(from, to.layout().packed(), stream), stream);

  const StridedCopy loops(to.layout(), from.layout());
  if (!loops.is_one_run()) return to.device().copy_kernel().copy(to, from, stream);
  stream.submit(
      {to.access(true), from.access(false)},
      work::Copy{to.place() + static_cast<uint64_t>(loops.to_shift),
                 from.place() + static_cast<uint64_t>(loops.from_shift), loops.run_bytes});
}

Array copied(const Array& from, const Layout& layout, Stream& stream) {
  Array result = from.scratch(layout, stream);
  copy(result, from, stream);
  return result;
}

void fill(const Array& to, const kerna_arg& value, Stream& stream) {
  to.require_writable();
  uint64_t converted[2];
  const void* item = converted;
  const Element& element = to.element();
  try {
    check_value(value);
    if (is_number(value) && element.dtype != KERNA_RECORD) {
      convert(value, element.dtype, true, converted);
    } else if (value.kind == KERNA_ARG_VALUE && Element::of(value.dtype, value.bits) == element) {
      item = value.pointer;
    } else {
      fail(KERNA_ERROR_TYPE, "takes one {}, but got {}.", element.name(), describe(value));
    }
  } catch (const Error& error) {
    throw error.prefixed(text("filling {} ", to.describe()));
  }
  fill_with_item(to, {static_cast<const std::byte*>(item), element.bytes}, stream);
}

void clear_new(const Array& array) {
  Stream& stream = *array.context()->default_stream();
  stream.refuse_if_recording("make an array of zeros on the default stream");
  fill_zeros(array, stream);
}

void fill_zeros(const Array& to, Stream& stream) {
  if (to.is_empty()) return;
  fill_with_item(to, std::vector<std::byte>(to.element().bytes), stream);
}

}  // namespace kerna
