// An array: a layout over an allocation. It never changes, so threads share it freely.
#pragma once

#include <memory>

#include "core/context.hpp"
#include "core/memory/layout.hpp"

namespace kerna {

class Array {
 public:
  // `layout` is dense. `stream` is the one that is likely to use it first.
  static Array empty(const std::shared_ptr<Context>& context, const Layout& layout,
                     kerna_memory kind, const Stream& stream);

  static Array wrap(const std::shared_ptr<Context>& context, const Layout& layout,
                    const kerna_foreign_memory& foreign, std::shared_ptr<Stream> home);

  // The same over host memory, which it page-locks.
  static Array pin(const std::shared_ptr<Context>& context, const Layout& layout,
                   const kerna_foreign_memory& foreign, std::shared_ptr<Stream> home);

  Array(std::shared_ptr<Context> context, std::shared_ptr<Allocation> allocation,
        const Layout& layout, uint64_t offset, kerna_memory kind, bool is_read_only);

  Array view(const View& view, bool is_read_only = false) const;

  // A new array of this one's context, for work on `stream`.
  Array scratch(const Layout& layout, const Stream& stream) const {
    return empty(context_, layout, KERNA_MEMORY_DEVICE, stream);
  }

  const std::shared_ptr<Context>& context() const { return context_; }
  Device& device() const { return *device_; }
  const Layout& layout() const { return layout_; }
  const Element& element() const { return layout_.element; }
  Shape shape() const { return layout_.shape(); }
  bool is_empty() const { return span_.size() == 0; }
  bool is_contiguous() const { return is_contiguous_; }
  bool is_row_major() const { return is_contiguous_ && layout_.order() == KERNA_ROW_MAJOR; }
  bool is_read_only() const { return is_read_only_; }
  kerna_array_info info() const;
  std::string describe() const;  // "a float32 array of shape (3, 4)"
  void require_writable() const;

  kerna_native_memory native() const;
  // Waits for all work on it.
  void synchronize(const Deadline& deadline) const;
  // Notes a write by work that the caller gives the stream's native queue.
  void lend(Stream& stream) const;

  void prefetch(bool to_host, Stream& stream) const;

  // The rest is for arrays with elements.

  const std::shared_ptr<Allocation>& allocation() const { return allocation_; }
  const backend::Memory& memory() const { return *place_.memory; }
  backend::Place place() const { return place_; }
  // The first element's address, or its offset in a buffer: either tells its alignment.
  uint64_t position() const { return memory().address + place_.offset; }
  const Span& span() const { return span_; }
  bool may_overlap(const Array& other) const;
  // Waits until the host could make such an access, but not for work on `skipped`.
  void await_access(bool writes, const Deadline& deadline, const Stream* skipped) const;

  // A kernel's pointer, `offset` bytes into its memory. A kernel that takes 0 and adds the array's
  // offset itself never needs a sub-buffer.
  backend::Argument pointer(uint64_t offset, bool is_written) const {
    return {.kind = backend::Argument::Kind::memory,
            .is_written = is_written,
            .immediate = {memory().address + offset},
            .place = {&memory(), offset},
            .span = span_};
  }

  Access access(bool writes) const {
    return {tracked_.resource, tracked_.span, writes || tracked_.writes, &stamps_[writes]};
  }

  // A write that may go on past its last element.
  Access access_onward() const {
    return {tracked_.resource, {tracked_.span.first, UINT64_MAX}, true, &stamps_[2]};
  }

  // Its dtype if it is a plain array, which every pointer to that type accepts: numbers that
  // are contiguous, aligned and writable. Otherwise KERNA_UNKNOWN.
  kerna_dtype plain_dtype() const { return plain_dtype_; }

 private:
  // What a launch reads comes first, to share cache lines.
  kerna_dtype plain_dtype_ = KERNA_UNKNOWN;
  bool is_contiguous_;
  bool is_read_only_;
  Device* device_;
  backend::Place place_;
  Span span_;
  Access tracked_{};
  std::array<Stamp, 3> stamps_;  // for reads, writes, and writes onward

  std::shared_ptr<Context> context_;
  std::shared_ptr<Allocation> allocation_;  // may be null if there are no elements
  kerna_memory kind_;
  Layout layout_;
};

}  // namespace kerna
