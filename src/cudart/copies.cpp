// Copies and memsets, each as a box of three dimensions.
#include "copies.hpp"

#include <cstring>

#include "modules.hpp"
#include "streams.hpp"

namespace kerna::cudart {
namespace {

constexpr const char* kind_names[] = {"cudaMemcpyHostToHost", "cudaMemcpyHostToDevice",
                                      "cudaMemcpyDeviceToHost", "cudaMemcpyDeviceToDevice"};

bool is_empty(const cudaExtent& extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

bool names_device(cudaMemcpyKind kind, End end) {
  return kind == cudaMemcpyDeviceToDevice ||
         kind == (end == End::source ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice);
}

bool is_ordinary(const void* address) { return address && !find_allocation(address); }

size_t multiply_add(size_t a, size_t b, size_t c) {
  size_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result) ||
      result > INT64_MAX) {
    fail(cudaErrorInvalidValue, "a size is far too large; it may be a negative number.");
  }
  return result;
}

Side place_box(const cudaPitchedPtr& memory, const cudaPos& corner, const cudaExtent& extent,
               const char* role, bool must_be_known) {
  // A pitch that is never stepped by may be anything.
  const size_t row =
      extent.height > 1 || extent.depth > 1 || corner.y || corner.z ? memory.pitch : 0;
  const size_t slice = extent.depth > 1 || corner.z ? multiply_add(row, memory.ysize, 0) : 0;
  if (extent.depth > 1 && multiply_add(1, corner.y, extent.height) > memory.ysize) {
    fail(cudaErrorInvalidValue, role, " has only ", memory.ysize, " rows in a slice.");
  }
  const size_t offset = multiply_add(corner.z, slice, multiply_add(corner.y, row, corner.x));
  const size_t span =
      multiply_add(extent.depth - 1, slice, multiply_add(extent.height - 1, row, extent.width));
  Side side{nullptr,
            static_cast<uint8_t*>(memory.ptr) + offset,
            {static_cast<int64_t>(slice), static_cast<int64_t>(row), 1}};
  if (!must_be_known && is_ordinary(memory.ptr)) return side;
  const Bytes whole = view_bytes(memory.ptr, multiply_add(1, offset, span), role);
  side.view = std::make_shared<Bytes>(
      whole.slice(0, static_cast<int64_t>(offset), static_cast<int64_t>(span))
          .restride({extent.depth, extent.height, extent.width},
                    {side.strides[0], side.strides[1], 1}));
  return side;
}

void copy_on_host(const Side& to, const Side& from, const cudaExtent& extent) {
  for (size_t z = 0; z < extent.depth; ++z) {
    for (size_t y = 0; y < extent.height; ++y) {
      const auto row = [&](const Side& side) {
        return side.start + z * static_cast<size_t>(side.strides[0]) +
               y * static_cast<size_t>(side.strides[1]);
      };
      std::memmove(row(to), row(from), extent.width);
    }
  }
}

// With ordinary memory on a side, a copy waits for the stream, as CUDA allows.
void enqueue_copy(const Side& to, const Side& from, const cudaExtent& extent, const Stream& queue) {
  if (to.view && from.view) return to.view->copy_from(*from.view, queue);
  unlocked([&] {
    const auto strides = [](const Side& side) {
      return Shape{side.strides[0], side.strides[1], 1};
    };
    if (to.view) return to.view->write(from.start, strides(from), queue);
    if (from.view) return from.view->read(to.start, strides(to), queue);
    queue.synchronize();
    copy_on_host(to, from, extent);
  });
}

bool is_on_device(const void* address) {
  const auto allocation = find_allocation(address);
  return allocation && !allocation->is_on_host() && allocation->kind != Allocation::Kind::managed;
}

void* symbol_bytes(const void* symbol, size_t offset, cudaMemcpyKind kind, End end) {
  const auto variable = find_variable(symbol);
  if (kind != cudaMemcpyDefault && !names_device(kind, end)) {
    fail(cudaErrorInvalidMemcpyDirection, "that direction has the symbol on the host.");
  }
  if (offset >= variable->size && offset != 0) {
    fail(cudaErrorInvalidValue, "the offset ", offset, " is past ", variable->describe(), ".");
  }
  return variable->start + offset;
}

cudaMemcpy3DParms pitched_copy(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                               size_t width, size_t height, cudaMemcpyKind kind) {
  return {.srcPtr = {const_cast<void*>(from), from_pitch, width, height},
          .dstPtr = {to, to_pitch, width, height},
          .extent = {width, height, 1},
          .kind = kind};
}

cudaMemcpy3DParms peer_copy(const cudaMemcpy3DPeerParms& copy) {
  require_device(copy.srcDevice);
  require_device(copy.dstDevice);
  return {copy.srcArray, copy.srcPos, copy.srcPtr, copy.dstArray,
          copy.dstPos,   copy.dstPtr, copy.extent, cudaMemcpyDeviceToDevice};
}

template <class Word>
Work::Enqueue filling(const Side& side, unsigned value) {
  return [words = std::make_shared<Array<Word>>(side.view->reinterpret<Word>()),
          value](const Stream& queue) { words->fill(static_cast<Word>(value), queue); };
}

Work box_fill_work(const cudaPitchedPtr& memory, const cudaExtent& extent, unsigned value,
                   unsigned word_bytes) {
  if (is_empty(extent)) return {cudaGraphNodeTypeMemset, [](const Stream&) {}};
  if (memory.pitch < extent.width && (extent.height > 1 || extent.depth > 1)) {
    fail(cudaErrorInvalidValue, "rows of ", extent.width, " bytes exceed the pitch.");
  }
  const Side side = place_box(memory, {}, extent, "the pointer", true);
  Work work(cudaGraphNodeTypeMemset, word_bytes == 4   ? filling<uint32_t>(side, value)
                                     : word_bytes == 2 ? filling<uint16_t>(side, value)
                                                       : filling<uint8_t>(side, value));
  work.params.memset = {memory.ptr,   memory.pitch, value, word_bytes, extent.width / word_bytes,
                        extent.height};
  return work;
}

cudaError_t fill(const cudaPitchedPtr& memory, int value, const cudaExtent& extent,
                 std::optional<cudaStream_t> stream = {}, const char* name = __builtin_FUNCTION()) {
  const auto body = [&] {
    const Work work = box_fill_work(memory, extent, static_cast<uint8_t>(value), 1);
    const bool waits = !stream && !is_on_device(memory.ptr);
    waits ? submit_and_wait(nullptr, work) : submit(stream.value_or(nullptr), work);
  };
  return call(body, name);
}

}  // namespace

Side locate(End end, const cudaPitchedPtr& memory, const cudaPos& corner, const cudaExtent& extent,
            cudaMemcpyKind kind) {
  const char* const role = end == End::source ? "the source" : "the destination";
  const bool has_rows = extent.height > 1 || extent.depth > 1;
  if (has_rows && memory.pitch < multiply_add(1, corner.x, extent.width)) {
    fail(cudaErrorInvalidPitchValue, "rows of ", extent.width, " bytes exceed the pitch of ", role,
         ", ", memory.pitch, ".");
  }
  const bool must_be_known = names_device(kind, end);
  if (must_be_known && is_ordinary(memory.ptr)) {
    fail(cudaErrorInvalidValue, "the direction is ", kind_names[kind], ", but ", role, " ",
         describe_stray(memory.ptr), ".");
  }
  Side side = place_box(memory, corner, extent, role, must_be_known);
  side.is_misnamed = !must_be_known && kind != cudaMemcpyDefault && is_on_device(memory.ptr);
  return side;
}

Work copy_work(const cudaMemcpy3DParms& copy) {
  if (copy.kind > cudaMemcpyDefault) {
    fail(cudaErrorInvalidMemcpyDirection, copy.kind, " is not a direction.");
  }
  Work work(cudaGraphNodeTypeMemcpy, [](const Stream&) {});
  work.params.memcpy.copyParams = copy;
  if (is_empty(copy.extent)) return work;
  if (copy.srcArray || copy.dstArray) {
    work.enqueue = array_copy(copy);
    return work;
  }
  const Side to = locate(End::destination, copy.dstPtr, copy.dstPos, copy.extent, copy.kind);
  const Side from = locate(End::source, copy.srcPtr, copy.srcPos, copy.extent, copy.kind);
  if (to.is_misnamed || from.is_misnamed) {
    warn(text("the direction is ", kind_names[copy.kind], ", but the ",
              to.is_misnamed ? "destination" : "source",
              " is device memory. It is copied all the same, as on a GPU."));
  }
  work.enqueue = [=, extent = copy.extent](const Stream& queue) {
    enqueue_copy(to, from, extent, queue);
  };
  return work;
}

Work fill_work(const cudaMemsetParamsV2& fill) {
  if (fill.elementSize != 1 && fill.elementSize != 2 && fill.elementSize != 4) {
    fail(cudaErrorInvalidValue, "an element has 1, 2 or 4 bytes.");
  }
  return box_fill_work({fill.dst, fill.pitch},
                       {multiply_add(fill.width, fill.elementSize, 0), fill.height, 1}, fill.value,
                       fill.elementSize);
}

cudaMemcpy3DParms linear_copy(void* to, const void* from, size_t count, cudaMemcpyKind kind) {
  return pitched_copy(to, count, from, count, count, 1, kind);
}

cudaMemcpy3DParms copy_to_symbol(const void* symbol, const void* from, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return linear_copy(symbol_bytes(symbol, offset, kind, End::destination), from, count, kind);
}

cudaMemcpy3DParms copy_from_symbol(void* to, const void* symbol, size_t count, size_t offset,
                                   cudaMemcpyKind kind) {
  return linear_copy(to, symbol_bytes(symbol, offset, kind, End::source), count, kind);
}

cudaError_t copy(const std::function<cudaMemcpy3DParms()>& describe,
                 std::optional<cudaStream_t> stream, const char* name) {
  const auto body = [&] {
    const cudaMemcpy3DParms described = describe();
    const Work work = copy_work(described);
    const bool waits =
        !stream && !(is_on_device(described.srcPtr.ptr) && is_on_device(described.dstPtr.ptr));
    waits ? submit_and_wait(nullptr, work) : submit(stream.value_or(nullptr), work);
  };
  return call(body, name);
}

}  // namespace kerna::cudart

using namespace kerna::cudart;

cudaError_t cudaMemcpy(void* dst, const void* src, size_t count, cudaMemcpyKind kind) {
  return copy([&] { return linear_copy(dst, src, count, kind); });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy([&] { return linear_copy(dst, src, count, kind); }, stream);
}

cudaError_t cudaMemcpyPeer(void* dst, int dstDevice, const void* src, int srcDevice, size_t count) {
  return cudaMemcpyPeerAsync(dst, dstDevice, src, srcDevice, count, cudaStreamLegacy);
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice,
                                size_t count, cudaStream_t stream) {
  const auto describe = [&] {
    require_device(dstDevice);
    require_device(srcDevice);
    return linear_copy(dst, src, count, cudaMemcpyDeviceToDevice);
  };
  return copy(describe, stream);
}

cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return copy([&] { return pitched_copy(dst, dpitch, src, spitch, width, height, kind); });
}

cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch, const void* src, size_t spitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return copy([&] { return pitched_copy(dst, dpitch, src, spitch, width, height, kind); }, stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* p) {
  return copy([&] { return at(p); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* p, cudaStream_t stream) {
  return copy([&] { return at(p); }, stream);
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* p) {
  return copy([&] { return peer_copy(at(p)); });
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* p, cudaStream_t stream) {
  return copy([&] { return peer_copy(at(p)); }, stream);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset,
                               cudaMemcpyKind kind) {
  return copy([&] { return copy_to_symbol(symbol, src, count, offset, kind); });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy([&] { return copy_to_symbol(symbol, src, count, offset, kind); }, stream);
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return copy([&] { return copy_from_symbol(dst, symbol, count, offset, kind); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copy([&] { return copy_from_symbol(dst, symbol, count, offset, kind); }, stream);
}

cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return fill({devPtr}, value, {count, 1, 1});
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return fill({devPtr}, value, {count, 1, 1}, stream);
}

cudaError_t cudaMemset2D(void* devPtr, size_t pitch, int value, size_t width, size_t height) {
  return fill({devPtr, pitch}, value, {width, height, 1});
}

cudaError_t cudaMemset2DAsync(void* devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return fill({devPtr, pitch}, value, {width, height, 1}, stream);
}

cudaError_t cudaMemset3D(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent) {
  return fill(pitchedDevPtr, value, extent);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return fill(pitchedDevPtr, value, extent, stream);
}
