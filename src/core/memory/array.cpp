#include "core/memory/array.hpp"

#include <algorithm>

#include "core/order/retire.hpp"
#include "os/mapped.hpp"
#include "support/error.hpp"

namespace kerna {
namespace {

struct ForeignAllocation : Allocation {
  ~ForeignAllocation() override {
    memory.reset();
    home.reset();  // The deleter may destroy that stream.
    if (deleter) deleter(owner);
  }

  kerna_deleter deleter = nullptr;
  void* owner = nullptr;
};

// With no deleter to tell the caller when it may free the memory, the last release must be that
// time.
void unpin_now(ForeignAllocation* last) {
  const std::unique_ptr<ForeignAllocation> allocation(last);
  try {
    for (const Mark& mark : allocation->usage.conflicts()) mark.wait({});
  } catch (const std::exception&) {
    allocation->usage.wait_ignoring_errors();
  }
}

Array array_over(const std::shared_ptr<Context>& context, const Layout& layout,
                 const kerna_foreign_memory& foreign, std::shared_ptr<Stream> home,
                 backend::WrappedMemory wrapped,
                 const std::shared_ptr<ForeignAllocation>& allocation) {
  allocation->memory = std::move(wrapped.memory);
  allocation->home = std::move(home);
  allocation->deleter = foreign.deleter;
  allocation->owner = foreign.owner;
  const bool is_read_only = foreign.is_read_only != 0 || layout.repeats_elements();
  return {context, allocation, layout, wrapped.offset, wrapped.kind, is_read_only};
}

}  // namespace

Array::Array(std::shared_ptr<Context> context, std::shared_ptr<Allocation> allocation,
             const Layout& layout, uint64_t offset, kerna_memory kind, bool is_read_only)
    : is_contiguous_(layout.is_contiguous()),
      is_read_only_(is_read_only),
      device_(&context->device()),
      place_{allocation ? allocation->memory.get() : nullptr, offset},
      context_(std::move(context)),
      allocation_(std::move(allocation)),
      kind_(kind),
      layout_(layout) {
  const Reach reach = layout.reach();
  span_ = {offset + static_cast<uint64_t>(reach.low), offset + static_cast<uint64_t>(reach.high)};
  if (is_empty()) return;

  // To the end means to the end of the pooled block, so that it covers a former array's uses.
  const uint64_t last = span_.last == allocation_->bytes ? UINT64_MAX : span_.last;
  const Span ordered = memory().is_ordered_whole ? all_bytes : Span{span_.first, last};
  tracked_ = allocation_->parent ? Access{allocation_->parent.get(), all_bytes, true}
                                 : Access{allocation_.get(), ordered, false};
  const uint64_t alignment =
      memory().address != 0 ? element().bytes : device().description().buffer_alignment;
  if (element().dtype != KERNA_RECORD && is_contiguous_ && !is_read_only &&
      (position() & (alignment - 1)) == 0) {
    plain_dtype_ = element().dtype;
  }
}

Array Array::empty(const std::shared_ptr<Context>& context, const Layout& layout, kerna_memory kind,
                   const Stream& stream) {
  if (kind < KERNA_MEMORY_DEVICE || kind > KERNA_MEMORY_MANAGED) {
    fail(KERNA_ERROR_VALUE, "{} is no kind of memory; see kerna_memory.", kind);
  }
  const uint64_t bytes = layout.bytes();
  auto allocation =
      bytes == 0 ? nullptr : context->device().pool().allocate(bytes, kind, *stream.timeline());
  return {context, std::move(allocation), layout, 0, kind, false};
}

Array Array::wrap(const std::shared_ptr<Context>& context, const Layout& layout,
                  const kerna_foreign_memory& foreign, std::shared_ptr<Stream> home) {
  if (home) require_device(home->device(), context->device(), "the home stream");
  backend::WrappedMemory wrapped{};
  if (layout.count() != 0) {
    if ((foreign.address == 0) == (foreign.buffer == nullptr)) {
      fail(KERNA_ERROR_VALUE, "cannot wrap memory: give an address or a buffer; {}.",
           foreign.buffer ? "not both" : "both are null");
    }
    if (foreign.address != 0 && foreign.offset != 0) {
      fail(KERNA_ERROR_VALUE,
           "cannot wrap memory: an offset is only for a buffer; add these {} to the address.",
           counted(foreign.offset, "byte"));
    }
    const Reach reach = layout.reach();
    wrapped = context->device().native().wrap({foreign.address, foreign.buffer, foreign.offset,
                                               static_cast<uint64_t>(-reach.low),
                                               static_cast<uint64_t>(reach.high)});
  }
  // A deleter is held back until the work has ended, and so are a buffer's sub-buffers.
  const auto allocation = foreign.deleter || foreign.buffer
                              ? retiring(std::make_unique<ForeignAllocation>())
                              : std::make_shared<ForeignAllocation>();
  return array_over(context, layout, foreign, std::move(home), std::move(wrapped), allocation);
}

Array Array::pin(const std::shared_ptr<Context>& context, const Layout& layout,
                 const kerna_foreign_memory& foreign, std::shared_ptr<Stream> home) {
  Device& device = context->device();
  if (home) require_device(home->device(), device, "the home stream");
  if (foreign.buffer || foreign.offset != 0) {
    fail(KERNA_ERROR_VALUE, "cannot pin memory: give its address, with no buffer or offset.");
  }
  backend::WrappedMemory pinned{};
  if (layout.count() != 0) {
    const Reach reach = layout.reach();
    const backend::ForeignMemory host{foreign.address, nullptr, 0,
                                      static_cast<uint64_t>(-reach.low),
                                      static_cast<uint64_t>(reach.high)};
    if (!is_mapped(host.address - host.before) || !is_mapped(host.address + host.after - 1)) {
      fail(KERNA_ERROR_VALUE, "cannot pin {} at {:#x}: that is not memory of the host's.",
           byte_count(host.before + host.after), host.address);
    }
    destroy_retired(Sweep::stalling);  // An earlier pinning of these bytes may linger there.
    pinned = device.making_room_for(
        [&] { return device.native().pin(host, foreign.is_read_only != 0); });
  }
  pinned.kind = KERNA_MEMORY_PINNED;
  const auto allocation =
      foreign.deleter ? retiring(std::make_unique<ForeignAllocation>(),
                                 device.info().is_cpu ? nullptr : &device)
                      : std::shared_ptr<ForeignAllocation>(new ForeignAllocation, unpin_now);
  return array_over(context, layout, foreign, std::move(home), std::move(pinned), allocation);
}

Array Array::view(const View& view, bool is_read_only) const {
  return {context_,    allocation_,
          view.layout, place_.offset + static_cast<uint64_t>(view.shift),
          kind_,       is_read_only_ || is_read_only};
}

kerna_array_info Array::info() const {
  kerna_array_info info{.dtype = element().dtype,
                        .memory = kind_,
                        .order = layout_.order(),
                        .is_contiguous = is_contiguous_,
                        .is_read_only = is_read_only_,
                        .ndim = layout_.ndim,
                        .item_bytes = element().bytes,
                        .count = layout_.count()};
  std::ranges::copy(layout_.extents, info.shape);
  std::ranges::copy(layout_.strides, info.strides);
  if (!is_empty()) {
    info.space = reinterpret_cast<uintptr_t>(memory().buffer);
    info.position = (memory().buffer ? 0 : memory().address) + place_.offset;
  }
  return info;
}

std::string Array::describe() const {
  return text("{} array of shape {}", with_article(element().name()), kerna::describe(shape()));
}

void Array::require_writable() const {
  if (!is_read_only_) return;
  fail(KERNA_ERROR_VALUE, "cannot write to {}: it is read-only; copy it first.", describe());
}

kerna_native_memory Array::native() const {
  if (is_empty()) return {};
  tracked_.resource->expose();
  for (const Mark& mark : allocation_->usage.inherited()) mark.wait({});
  const backend::Memory& whole = memory();
  whole.expose();
  return {.address = whole.address ? whole.address + place_.offset : 0,
          .buffer = whole.buffer,
          .offset = whole.buffer ? place_.offset : 0,
          .host = whole.host ? whole.host + place_.offset : nullptr};
}

void Array::synchronize(const Deadline& deadline) const {
  if (!is_empty()) await_access(true, deadline, nullptr);
}

void Array::lend(Stream& stream) const {
  require_device(device(), stream.device(), "the array");
  if (is_empty()) return;
  tracked_.resource->expose();
  stream.note(access(true));
  if (stream.is_adopted()) allocation_->is_lent = true;
}

void Array::prefetch(bool to_host, Stream& stream) const {
  if (kind_ != KERNA_MEMORY_MANAGED) {
    fail(KERNA_ERROR_VALUE, "cannot prefetch {}: only managed memory moves.", describe());
  }
  stream.refuse_if_recording("prefetch on a stream");
  if ((device().info().features & KERNA_FEATURE_PREFETCH) == 0) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot prefetch on {}: that takes CUDA 12.2 or later, and a GPU that can share managed "
         "memory with the host while it works. The array works without it.",
         device().info().id);
  }
  if (is_empty()) return;
  stream.submit({access(false)}, work::Prefetch{{&memory(), span_.first}, span_.size(), to_host});
}

bool Array::may_overlap(const Array& other) const {
  // Two wrappings of the same memory are different allocations, so compare the memory itself.
  const auto absolute = [](const Array& array) {
    const backend::Memory& whole = array.memory();
    const uint64_t base = whole.host ? reinterpret_cast<uintptr_t>(whole.host) : whole.address;
    return Span{base + array.span_.first, base + array.span_.last};
  };
  return memory().buffer == other.memory().buffer && absolute(*this).overlaps(absolute(other));
}

void Array::await_access(bool writes, const Deadline& deadline, const Stream* skipped) const {
  const Access wanted = access(writes);
  if (const auto capturing = wanted.resource->capturing_stream()) {
    capturing->refuse_if_recording("wait for an array on a stream");
  }
  const Timeline* timeline = skipped ? skipped->timeline().get() : nullptr;
  for (const Mark& mark : wanted.resource->usage.conflicts(wanted.span, wanted.writes, timeline)) {
    mark.wait(deadline);
  }
  if (const auto& home = wanted.resource->home) home->drain(deadline);
  device().deliver_reports();
}

}  // namespace kerna
